"""One connection to the coordinator, made when it is needed, with its errors turned into sentences."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.pq import PGconn, Ping

from storage.errors import BadAddress, StorageError, Unreachable
from storage.sites.postgres import schema
from storage.sites.postgres.address import Address
from storage.sites.postgres.schema import Connection

Result = TypeVar("Result")

_UNLESS_GIVEN = {  # a server that has vanished is noticed within half a minute
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "25000",
    "fallback_application_name": "sitewalk",
}
_SESSION = """
SET search_path = sitewalk;
SET default_transaction_isolation = 'read committed';
SET idle_in_transaction_session_timeout = '10s';  -- a frozen machine must not keep its locks
SET tcp_user_timeout = '25s';
-- Statistics lag behind a queue, and a plan that trusts them would read or sort millions of rows.
SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
SET jit = off;
"""
_PASSING = (
    psycopg.OperationalError,
    psycopg.errors.ReadOnlySqlTransaction,  # as during a failover
    psycopg.errors.IdleInTransactionSessionTimeout,
)


class Database:
    """For one thread. If `crawl` is given, the database must hold the crawl of that name."""

    def __init__(self, address: Address, crawl: str | None = None, *, may_create: bool = False) -> None:
        self.address, self.crawl = address, crawl
        self.wait_out: Callable[[Unreachable], None] | None = None  # when it returns, the work is tried again
        self._may_create = may_create
        self._conninfo = make_conninfo("", **_UNLESS_GIVEN | address.parameters | {"client_encoding": "utf8"})
        self._connection: Connection | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def is_listening(self) -> bool:
        """Whether the server takes connections, if perhaps not ours."""
        return PGconn.ping(self._conninfo.encode()) == Ping.OK

    def run(self, work: Callable[[Connection], Result], *, atomic: bool = True) -> Result:
        """In one transaction, or else with each statement in its own. `work` may be run again."""
        while True:
            try:
                connection = self._connection or self._connect()
                with connection.transaction() if atomic else nullcontext():
                    return work(connection)
            except psycopg.errors.DeadlockDetected:  # the other goes on, so this ends
                continue
            except psycopg.Error as error:
                explained = self._explain(error)
            self.close()
            if not (self.wait_out and isinstance(explained, Unreachable)):
                raise explained
            self.wait_out(explained)

    def _connect(self) -> Connection:
        try:
            self._connection = connection = psycopg.connect(self._conninfo, autocommit=True)
        except (UnicodeError, psycopg.ProgrammingError) as error:
            cause = "its host is no valid name" if isinstance(error, UnicodeError) else error
            raise BadAddress(f"The URL {self.address.shown} cannot be used ({cause}); correct --coordinator.") from None
        connection.execute(_SESSION)
        shown = self.address.shown
        if not (crawl := schema.crawl_in(connection, shown)) and self._may_create and not self.crawl:
            schema.create(connection)
            crawl = schema.crawl_in(connection, shown)
        if crawl and self.crawl in (None, crawl):
            self.crawl = crawl
            return connection
        self.close()
        if self.crawl:
            raise StorageError(
                f"The database {shown} does not hold the crawl that this directory has joined; "
                "give that crawl's URL with --coordinator, restore the database, or name a new --dir."
            )
        raise StorageError(f"There is no crawl in {shown}; start one with `sitewalk crawl --coordinator URL SEED`.")

    def _explain(self, error: psycopg.Error) -> StorageError:
        words = error.diag.message_primary or str(error).strip().partition("\n")[0]
        cause, shown = words.rpartition("failed: ")[2].removeprefix("FATAL:").strip(" ."), self.address.shown
        if isinstance(error, _PASSING) or (self._connection and self._connection.broken):
            return Unreachable(
                f"Cannot use the coordinator {shown} ({cause}); check that its server runs and has this database, "
                "and the password in the URL of --coordinator, in PGPASSWORD or in ~/.pgpass."
            )
        return StorageError(
            f"The coordinator {shown} refuses the work ({cause}); "
            "use PostgreSQL 13 or later, and a database that this user owns."
        )
