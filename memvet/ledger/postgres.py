"""Connections to PostgreSQL that trust none of the server's defaults, and take a failover for an outage."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url
from sqlalchemy.engine import ExceptionContext

from memvet.errors import InvalidInput, Unavailable

# Times are doubles, which a server may be set to round.
_EXACT = "SET LOCAL extra_float_digits = 3"
BEGIN_READING = f"BEGIN ISOLATION LEVEL REPEATABLE READ; {_EXACT}"
# Set for each transaction, in its one first round trip, because a pooler keeps no session's settings.
BEGIN_WRITING = "; ".join(
    (
        "BEGIN ISOLATION LEVEL READ COMMITTED",  # What is read after a lock must be as its last holder left it.
        _EXACT,
        "SET LOCAL lock_timeout = '60s'",
        # A claim on the outbox idles while Kafka or Qdrant works. A frozen process must still let go.
        "SET LOCAL idle_in_transaction_session_timeout = '10min'",
        # Kafka's offsets move on the strength of a commit. A stricter setting stays.
        "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'",
    )
)
# libpq's parameters. The URL's own win.
_DEFAULTS = {
    "application_name": "memvet",
    "connect_timeout": "5",
    "target_session_attrs": "read-write",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
# So that the server frees the locks of a host that has vanished.
_SERVER_KEEPALIVES = (
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3; "
    "SET tcp_user_timeout = 60000"
)
# Read-only, and two timeouts of a transaction. psycopg files them under internal errors.
_SESSION_IS_LOST = ("25006", "25P03", "25P04")
_NO_PRIVILEGE = "42501"


def postgres_engine(location: str, name: str, **options: Any) -> Engine:
    """Make an engine whose driver opens no transaction by itself. `name` is the store's, for messages."""
    try:
        url = make_url(location)
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidInput(f"The {name}'s URL must look like postgresql://user:password@host/database.")
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query, "client_encoding": "utf8"}),
        connect_args={"autocommit": True},
        **options,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # SQL_ASCII stores whatever bytes it is given.
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise InvalidInput(
                f"The {name}'s database is encoded in {encoding}, which cannot hold every name. "
                "Create one with ENCODING 'UTF8', and move any data there with pg_dump."
            )
        if connection.execute("SELECT pg_backend_pid()").fetchone()[0] == connection.info.backend_pid:
            connection.execute(_SERVER_KEEPALIVES)
        else:  # A pooler answered. The next transaction may get a session that lacks what this one prepared.
            connection.prepare_threshold = None

    @event.listens_for(engine, "handle_error")
    def drop_connections(context: ExceptionContext) -> None:
        if _sqlstate(context.original_exception) in _SESSION_IS_LOST:
            context.is_disconnect = True  # Empties the pool, so that the next try finds the new primary.

    return engine


@contextmanager
def connected(engine: Engine, name: str, first_statement: str) -> Iterator[Connection]:
    """Take a connection of either database, and raise `Unavailable` for whatever a retry may cure."""
    try:
        with engine.connect() as connection:
            try:
                connection.exec_driver_sql(first_statement)
            except exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                connection.rollback()  # It died in the pool. A ping would cost every transaction a round trip.
                connection.exec_driver_sql(first_statement)
            yield connection
    except exc.TimeoutError as error:
        raise Unavailable(f"The {name} is unavailable: every connection is in use.") from error
    except exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        if _sqlstate(error.orig) == _NO_PRIVILEGE:
            raise Unavailable(
                f"This role lacks a right in the {name}'s database ({cause}). "
                "Run `memvet migrate --grant ROLE` as that database's owner."
            ) from error
        if error.connection_invalidated or isinstance(error, exc.OperationalError | exc.InterfaceError):
            raise Unavailable(f"The {name} is unavailable: {cause}") from error
        raise


def grant_use(connection: Connection, role: str, rights: str, tables: list[str]) -> None:
    """Let a role use these tables, and the sequences that number their rows."""
    quote = connection.dialect.identifier_preparer.quote_identifier
    schema = quote(connection.exec_driver_sql("SELECT current_schema()").scalar_one())
    if not connection.exec_driver_sql("SELECT 1 FROM pg_roles WHERE rolname = %s", (role,)).first():
        raise InvalidInput(f"PostgreSQL has no role {role}. Create it first.")
    sequences = connection.exec_driver_sql(
        "SELECT objid::regclass::text FROM pg_depend JOIN pg_sequence ON seqrelid = objid "
        "WHERE classid = 'pg_class'::regclass AND refobjid = ANY(%s::regclass[])",
        (tables,),
    ).scalars()
    for granted in (
        f"USAGE ON SCHEMA {schema}",
        f"{rights} ON {', '.join(map(quote, tables))}",
        *[f"USAGE ON SEQUENCE {sequence}" for sequence in sequences],
    ):
        connection.exec_driver_sql(f"GRANT {granted} TO {quote(role)}")


def _sqlstate(error: BaseException | None) -> str | None:
    return getattr(error, "sqlstate", None)
