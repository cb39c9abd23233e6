"""A PostgreSQL URL as apps write it, turned into one for psycopg."""

import re
from urllib.parse import unquote

from sqlalchemy import URL, exc, make_url

from memveil_redaction import InputError

_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?")
_HOSTS = re.compile(r"(?P<before>[^/]*//(?:[^@]*@)?)(?P<hosts>[^/?@]*[,%][^/?@]*)(?P<after>(?:[/?].*)?)")
_HOST = re.compile(r"\[?(?P<name>.*?)\]?(?::(?P<port>\d+))?")
# The URL may set any of these. They make a dead peer show within half a minute.
_NETWORK = {"connect_timeout": "5", "keepalives_idle": "10", "keepalives_interval": "5", "tcp_user_timeout": "30000"}
_OF_OTHER_DRIVERS = re.compile(r"(?:prepared_)?statement_\w+|(?:command_)?timeout|async_fallback|pgbouncer|ssl")
_SSL_MODES = {"true": "require", "false": "disable"}


def parse(address: str) -> URL:
    """No error quotes the address, which may hold a password."""
    address, hosts = _without_listed_hosts(address.strip())
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = None  # raised below, so that the error that quotes the address is not chained
    if not url or not _SCHEME.fullmatch(url.drivername) or "@" in f"{url.host}{url.database}":
        raise InputError(
            "A store's address is postgresql://user:password@host:port/database, with any @ or / in the "
            "password written as %40 or %2F."
        )
    given = {name: value for name, value in url.query.items() if not _OF_OTHER_DRIVERS.fullmatch(name)}
    query = {**_NETWORK, "application_name": "memveil", **hosts, **given}
    if ssl := str(url.query.get("ssl", "")).lower():  # as asyncpg calls it
        query.setdefault("sslmode", _SSL_MODES.get(ssl, ssl))
    if isinstance(named := query.get("host", ""), tuple) or "," in named:
        query.setdefault("target_session_attrs", "read-write")  # or a standby might answer first
        if isinstance(named, str) and str(query.get("port", "")).isdigit():  # one port is for all
            query["port"] = ",".join(str(query["port"]) for _ in named.split(","))
    return url.set(drivername="postgresql+psycopg", query=query)


def name_of(url: URL) -> str:
    """For messages."""
    hosts = url.host or ",".join(url.normalized_query.get("host", ()))
    return f"postgresql://{hosts}{f':{url.port}' if url.port else ''}/{url.database or ''}"


def _without_listed_hosts(address: str) -> tuple[str, dict[str, str]]:
    """SQLAlchemy takes several hosts, or a socket's folder, only as options."""
    if not (found := _HOSTS.fullmatch(address)):
        return address, {}
    hosts = [host for each in found["hosts"].split(",") if (host := _HOST.fullmatch(each))]
    options = {"host": ",".join(unquote(each["name"]) for each in hosts)}
    if any(each["port"] for each in hosts):
        options["port"] = ",".join(each["port"] or "5432" for each in hosts)
    return found["before"] + found["after"], options
