"""Connections to PostgreSQL on which neither side waits for ever."""

from collections.abc import Generator
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout
from sqlalchemy import URL, Connection, Engine, create_engine, event

from topictree.service.store import timeouts

# Both sides notice within half a minute that their packets vanish. Keepalives cover an idle
# connection, and the user timeout one with data that was never acknowledged.
_KEEPALIVES = {"keepalives_idle": "10", "keepalives_interval": "5", "keepalives_count": "3"}
_USER_TIMEOUT_MS = "30000"
_CLIENT_DEFAULTS = {
    **_KEEPALIVES,
    "tcp_user_timeout": _USER_TIMEOUT_MS,
    "connect_timeout": "5",
    "client_encoding": "utf8",
    "application_name": "topictree",
}
# How often psycopg wakes from a wait, which is also how it notices Ctrl-C.
_WAKE_SECONDS = 0.1


class _BoundedConnection(psycopg.Connection):
    """TCP's timeouts miss a proxy that acknowledges packets and passes none on."""

    def wait(self, gen: Any, interval: float = _WAKE_SECONDS, *more: Any, **options: Any) -> Any:
        return super().wait(self._until_silence(gen, interval), interval, *more, **options)

    def _until_silence(self, steps: Any, interval: float) -> Generator[Any, Any, Any]:
        """psycopg sends `steps` the socket's readiness, or 0 after each `interval` without any."""
        limit, silence = timeouts.in_force.get().reply, 0.0
        try:
            awaited = next(steps)
            while silence < limit:
                ready = yield awaited
                silence = 0 if ready else silence + interval
                awaited = steps.send(ready)
        except StopIteration as finished:
            return finished.value
        self.pgconn.finish()
        raise ConnectionTimeout(f"it timed out after {limit:g} seconds with no reply")


def open_postgresql(url: URL) -> Engine:
    query = {**_CLIENT_DEFAULTS, **url.query}
    if "," in ",".join(url.normalized_query.get("host", ())):
        # Of several hosts, libpq would otherwise take the first that answers, even a standby.
        query.setdefault("target_session_attrs", "read-write")
    engine = create_engine(url.set(query=query), pool_pre_ping=True, hide_parameters=True)
    # A pooled connection may have been cut off long ago, so its ping does not wait.
    engine.dialect.do_ping = timeouts.quick_timeouts()(engine.dialect.do_ping)  # type: ignore[method-assign]
    event.listen(engine, "do_connect", _connect)
    event.listen(engine, "begin", _bound_transaction)
    return engine


def _connect(_dialect: object, _record: object, arguments: Any, options: Any) -> psycopg.Connection:
    """PgBouncer refuses settings in the start-up packet, and in transaction mode loses prepared
    statements, so neither is used.
    """
    options["prepare_threshold"] = None
    connection = _BoundedConnection.connect(*arguments, **options)
    settings = {**_KEEPALIVES, "user_timeout": _USER_TIMEOUT_MS}
    with timeouts.quick_timeouts():
        connection.execute(";".join(f"SET tcp_{name} = {n}" for name, n in settings.items()))
        connection.commit()
    return connection


def _bound_transaction(connection: Connection) -> None:
    """For each transaction, since a pooler may give each another session."""
    limits = timeouts.in_force.get()
    is_read = connection.get_execution_options().get("isolation_level") == "REPEATABLE READ"
    idle = limits.idle_read if is_read else limits.idle_write
    statement = f"SET LOCAL idle_in_transaction_session_timeout = '{idle}s'"
    statement += f"; SET LOCAL lock_timeout = '{limits.lock}s'"
    if limits.statement:
        statement += f"; SET LOCAL statement_timeout = '{limits.statement}s'"
    connection.exec_driver_sql(statement)
