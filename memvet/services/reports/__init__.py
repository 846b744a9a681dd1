"""What is on record, for reviewers, auditors and monitors."""
