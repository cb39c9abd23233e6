"""All of memveil's cryptography: AES-256-GCM and HMAC-SHA-256."""

import hmac
import os
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

FORMAT = 1
KEY_BYTES = 32
_NONCE_BYTES = 12


class Unreadable(Exception):
    """The bytes were altered, moved, or sealed under another key."""


def new_id() -> str:
    """A random id, which says nothing about what it names."""
    return secrets.token_hex(16)


def binding(store: str, *place: str) -> bytes:
    """Associated data that ties sealed bytes to their format, store and place, so they open nowhere else."""
    return "/".join(["memveil", str(FORMAT), store, *place]).encode()


class Key:
    """A secret that seals bytes or makes digests; each key is used for one of the two.

    Sealing hides and authenticates the bytes, but not their length.
    """

    def __init__(self, secret: bytes | None = None) -> None:
        self._secret = secret or os.urandom(KEY_BYTES)

    def seal(self, plain: bytes, bound_to: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + AESGCM(self._secret).encrypt(nonce, plain, bound_to)

    def open(self, sealed: bytes, bound_to: bytes) -> bytes:
        try:
            return AESGCM(self._secret).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], bound_to)
        except (InvalidTag, ValueError, TypeError):
            raise Unreadable from None

    def wrap(self, key: "Key", bound_to: bytes) -> bytes:
        return self.seal(key._secret, bound_to)

    def unwrap(self, wrapped: bytes, bound_to: bytes) -> "Key":
        return Key(self.open(wrapped, bound_to))

    def digest(self, *words: str) -> str:
        """The same for the same words, and not to be guessed without this key."""
        message = "".join(f"{len(word)}:{word}" for word in words).encode(errors="surrogatepass")
        return hmac.digest(self._secret, message, "sha256")[:16].hex()
