"""Who may do what: access keys for programs, and one-time sign-in links for admins."""

import secrets
from datetime import timedelta
from hashlib import sha256
from itertools import count
from time import monotonic

from sqlalchemy import Connection

from faqcluster import limits
from faqcluster.concurrency import Lock, Poller
from faqcluster.errors import Conflict, InvalidInput, NotFound
from faqcluster.store import credentials, state
from faqcluster.store.credentials import Credential
from faqcluster.text.normalising import storable
from faqcluster.workflows.workspace import Workspace

ROLES = ("ask", "admin")
HOST, PORT = "127.0.0.1", 8000
LINK_LIFETIME = timedelta(minutes=15)
SESSION_LIFETIME = timedelta(days=14)

_READ_EVERY = 0.5
"""Seconds between readings of the keys. A revocation has to reach every server within two."""


class Access:
    """`bot.access`: making and revoking keys and sign-in links."""

    def __init__(self, workspace: Workspace, authenticator: "Authenticator") -> None:
        self._workspace, self._db, self._authenticator = workspace, workspace.db, authenticator

    def create_key(self, role: str, name: str | None = None) -> tuple[str, str]:
        """A new key and its name. The key cannot be shown again."""
        if role not in ROLES:
            raise InvalidInput(f"A key's role is {' or '.join(ROLES)}.")
        with self._db.writing() as connection:
            taken = {key.name for key in credentials.keys(connection).values()}
            name = _checked(name) if name else next(free for n in count(1) if (free := f"{role}-{n}") not in taken)
            if name in taken:
                raise Conflict(f"There is already a key named '{name}'. Choose another name, or revoke that key.")
            return _issue(connection, "key", name, role, None), name

    def keys(self) -> list[Credential]:
        with self._db.reading() as connection:
            return list(credentials.keys(connection).values())

    def revoke(self, name: str) -> None:
        """End the key with this name, and the links and sessions of the admin with this name."""
        with self._db.writing() as connection:
            if not credentials.remove(connection, name=_checked(name)):
                raise NotFound(f"There is no key or signed-in admin named '{name}'.", "See: faqcluster keys list")
        self._authenticator.discard(_checked(name))

    def login(self, name: str) -> str:
        """A link that signs this admin in, good once and for a short time."""
        with self._db.writing() as connection:
            token = _issue(connection, "link", _checked(name), "admin", LINK_LIFETIME)
            address = self._workspace.settings.public_url or state.read(connection).get("address")
        return f"{(address or f'http://{HOST}:{PORT}').rstrip('/')}/login?token={token}"


class Authenticator:
    """The server's side of access: it checks keys, links and sessions."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._db = workspace, workspace.db
        self._keys: dict[str, Credential] = {}
        self._read_at, self._lock = 0.0, Lock()
        self._poller = Poller(self._read_keys, _READ_EVERY)

    def recall_key(self, key: str) -> Credential | None:
        """Return a key's holder from memory, which follows the database whether or not any requests come.

        While the database is down, the keys stay as they were last read. So this is for asking, and not for changes.
        """
        return self._keys.get(_digest(key)) if self._poller.running else None

    def check_key(self, key: str) -> Credential | None:
        """Return a key's holder as the database has it now."""
        return self._read_keys(follow=True).get(_digest(key))

    def discard(self, name: str) -> None:
        """Take a revoked key out of memory at once."""
        with self._lock:
            self._keys = {digest: key for digest, key in self._keys.items() if key.name != name}
            self._read_at = monotonic()

    def _read_keys(self, *, follow: bool = False) -> dict[str, Credential]:
        """With `follow`, they are read again and again from then on."""
        started = monotonic()
        with self._workspace.quick_db.reading() as connection:
            keys = credentials.keys(connection)
        with self._lock:
            if started >= self._read_at:  # a slow reading must not undo a later one
                self._keys, self._read_at = keys, started
        if follow:
            self._poller.start()
        return keys

    def close(self) -> None:
        self._poller.stop()

    def check_link(self, token: str) -> Credential | None:
        """Whom a link is for. Looking does not use it up."""
        return self._find("link", token)

    def sign_in(self, token: str) -> str | None:
        """Use up a link, and return the secret of a new session; None if the link is not good."""
        with self._db.writing() as connection:
            if not (admin := credentials.find(connection, "link", _digest(token))):
                return None
            credentials.remove(connection, digest=_digest(token))
            state.write(connection, visited=True)
            return _issue(connection, "session", admin.name, admin.role, SESSION_LIFETIME)

    def check_session(self, secret: str) -> Credential | None:
        return self._find("session", secret)

    def sign_out(self, secret: str) -> None:
        with self._db.writing() as connection:
            credentials.remove(connection, kind="session", digest=_digest(secret))

    def _find(self, kind: str, secret: str) -> Credential | None:
        with self._workspace.quick_db.reading() as connection:
            return credentials.find(connection, kind, _digest(secret))

    def announce(self, address: str) -> bool:
        """For a server that starts: later links lead to `address`. Returns whether no admin has signed in yet."""
        self._read_keys(follow=True)
        with self._db.writing() as connection:
            state.write(connection, address=address)
            return not state.read(connection).get("visited")

    def site(self) -> str:
        """A random name for this database, which keeps apart what a browser remembers for each."""
        with self._db.writing() as connection:
            name = state.read(connection).get("site") or secrets.token_hex(4)
            state.write(connection, site=name)
        return name


def _issue(connection: Connection, kind: str, name: str, role: str, lifetime: timedelta | None) -> str:
    secret = ("faq_" if kind == "key" else "") + secrets.token_hex(24)
    credentials.add(connection, kind, name, role, _digest(secret), lifetime)
    return secret


def _digest(secret: str) -> str:
    """Secrets are long and random, so a quick hash without a salt is enough."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def _checked(name: str) -> str:
    if not 0 < len(name.strip()) <= limits.NAME_CHARS:
        raise InvalidInput(f"A name needs 1 to {limits.NAME_CHARS} characters.")
    return storable(name).strip()
