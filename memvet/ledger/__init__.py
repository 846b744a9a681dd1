"""The record: SQL, migrations, keys, the audit chain and the outbox."""
