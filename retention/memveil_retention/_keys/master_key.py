"""Where the master key comes from: the app, the environment, an outside key service, or a key file."""

import base64
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol, runtime_checkable

from platformdirs import user_config_path

from memveil_retention._errors import MasterKeyError
from memveil_retention._folders import make_folder, sync_folder
from memveil_retention._keys.cipher import KEY_BYTES, Key, Unreadable

log = logging.getLogger("memveil")

MAKE_A_KEY = 'python -c "import secrets; print(secrets.token_urlsafe(32))"'
_SALT_BYTES = 16


@runtime_checkable
class KeyService(Protocol):
    """Guards the master key, as a KMS does. The key store keeps only the wrapped key."""

    def wrap(self, key: bytes) -> bytes:
        """Encrypt the master key."""

    def unwrap(self, wrapped: bytes) -> bytes:
        """Decrypt what `wrap` gave. Raise if it can't be."""


class Passphrase:
    """A `KeyService` that derives its key from a passphrase with scrypt: `Memory(…, key=Passphrase(text))`."""

    def __init__(self, passphrase: str) -> None:
        if not isinstance(passphrase, str) or len(passphrase) < 12:
            raise MasterKeyError("A passphrase is a str of at least 12 characters. Choose a longer one.")
        self._passphrase = passphrase

    def wrap(self, key: bytes) -> bytes:
        salt = os.urandom(_SALT_BYTES)
        return salt + Key.derive(self._passphrase, salt).seal(key, b"memveil/passphrase")

    def unwrap(self, wrapped: bytes) -> bytes:
        return Key.derive(self._passphrase, wrapped[:_SALT_BYTES]).open(wrapped[_SALT_BYTES:], b"memveil/passphrase")


GivenKey = str | bytes | KeyService | None


class KeySource:
    """The given key, else `MEMVEIL_KEY`, else a key file. Stores share a file until they are rotated."""

    def __init__(self, given: GivenKey) -> None:
        self._service = given if isinstance(given, KeyService) else None
        self._key = None
        if isinstance(given, bytes) and len(given) == KEY_BYTES:
            self._key = Key(given)
        elif given is not None and not self._service:
            self._key = _parse(given, "key=")
        elif given is None and "MEMVEIL_KEY" in os.environ:
            self._key = _parse(os.environ["MEMVEIL_KEY"], "MEMVEIL_KEY")
        self.uses_files = not self._service and not self._key
        self._shared = user_config_path("memveil") / "master.key"

    def fresh(self) -> tuple[Key, bytes]:
        """The master key for a new store, and what the key store is to keep of it."""
        if self._service:
            secret = os.urandom(KEY_BYTES)
            try:
                return Key(secret), self._service.wrap(secret)
            except Exception as error:
                raise MasterKeyError(
                    f"The key service failed ({type(error).__name__}). Check it, and try again."
                ) from error
        if self._key:
            return self._key, b""
        if not self._shared.exists():
            _make(self._shared)
        return _read(self._shared), b""

    def candidates(self, store: str, wrapped: bytes) -> Iterator[Key]:
        """The keys that may open an existing store. None is ever made for one."""
        if self._service:
            try:
                secret = self._service.unwrap(wrapped)
            except Unreadable:
                return
            except Exception as error:
                raise MasterKeyError(
                    f"The key service failed ({type(error).__name__}). Check it, and try again."
                ) from error
            yield Key(secret)
        elif self._key:
            yield self._key
        else:
            yield from map(
                _read, [path for path in [*self._own_files(store), self._shared] if path.exists()] or [self._shared]
            )

    def next_file(self, store: str) -> tuple[Key, Path]:
        """A new key file, on disk before any rotation commits, so that a kill can't lose the key."""
        path = self._shared.with_name(f"{store}.{os.urandom(4).hex()}.key")
        _make(path)
        return _read(path), path

    def retire_files(self, store: str, keep: Path | None) -> None:
        for path in self._own_files(store):
            if path != keep:
                path.unlink(missing_ok=True)
                sync_folder(path.parent)

    def _own_files(self, store: str) -> list[Path]:
        return sorted(self._shared.parent.glob(f"{store}.*.key"))


def _parse(encoded: object, origin: str) -> Key:
    text = encoded.decode("latin-1") if isinstance(encoded, bytes) else encoded
    # An editor may have saved the file as UTF-16, or added a byte order mark or a line end.
    text = text.replace("\0", "").strip(" \t\r\n\ufeff\xef\xbb\xbf\xff\xfe") if isinstance(text, str) else ""
    if not re.fullmatch(r"[A-Za-z0-9_+/-]{43}=?", text):
        raise MasterKeyError(f"{origin} is not a key of 32 bytes in URL-safe base64. Make one with: {MAKE_A_KEY}")
    return Key(base64.urlsafe_b64decode(text[:43] + "="))


def _read(path: Path) -> Key:
    try:
        return _parse(path.read_bytes(), f"The key file {path}")
    except OSError as error:
        raise MasterKeyError(
            f"The key file {path} can't be read ({error.strerror}). A store opens only with its own key. "
            "Put the file back, or give the key in MEMVEIL_KEY or key=."
        ) from None


def _make(path: Path) -> None:
    try:
        make_folder(path.parent)
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # readable by its owner only
            draft.write(base64.urlsafe_b64encode(os.urandom(KEY_BYTES)) + b"\n")
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)  # whole or not at all, and never over another process's key
        sync_folder(path.parent)
    except OSError as error:
        if path.is_file():
            return
        raise MasterKeyError(
            f"The key file {path} can't be made ({error.strerror}). Fix its folder, or give MEMVEIL_KEY or key=."
        ) from None
    log.warning("memveil: made a master key at %s. Back it up apart from the data: losing it loses the memory.", path)
