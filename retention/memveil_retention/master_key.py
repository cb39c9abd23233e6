"""Where the master key comes from."""

import base64
import logging
import os
import re
import tempfile
from pathlib import Path

from platformdirs import user_config_path

from memveil_retention.cipher import KEY_BYTES, Key
from memveil_retention.errors import MasterKeyError

log = logging.getLogger("memveil")

_MAKE_ONE = 'python -c "import secrets; print(secrets.token_urlsafe(32))"'


def master_key(given: str | bytes | None, *, store_is_new: bool) -> Key:
    """The given key, else `MEMVEIL_KEY`, else the key file, which is made only for a new store."""
    if given is not None:
        return Key(given) if isinstance(given, bytes) and len(given) == KEY_BYTES else _parse(given, "key=")
    if "MEMVEIL_KEY" in os.environ:
        return _parse(os.environ["MEMVEIL_KEY"], "MEMVEIL_KEY")
    path = user_config_path("memveil") / "master.key"
    try:
        if store_is_new and not path.exists():
            _make(path)
        return _parse(path.read_bytes(), f"The key file {path}")
    except OSError as error:
        remedy = "Fix its folder" if store_is_new else "This store opens only with its own key. Put the file back"
        raise MasterKeyError(
            f"The key file {path} can't be used ({error.strerror}). {remedy}, or give the key in MEMVEIL_KEY or key=."
        ) from None


def _parse(encoded: object, origin: str) -> Key:
    text = encoded.decode("latin-1") if isinstance(encoded, bytes) else encoded
    # An editor may have saved the file as UTF-16, or added a byte order mark or a line end.
    text = text.replace("\0", "").strip(" \t\r\n\ufeff\xef\xbb\xbf\xff\xfe") if isinstance(text, str) else ""
    if not re.fullmatch(r"[A-Za-z0-9_+/-]{43}=?", text):
        raise MasterKeyError(f"{origin} is not a key of 32 bytes in URL-safe base64. Make one with: {_MAKE_ONE}")
    return Key(base64.urlsafe_b64decode(text[:43] + "="))


def _make(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:  # readable by its owner only
        draft.write(base64.urlsafe_b64encode(os.urandom(KEY_BYTES)) + b"\n")
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)  # whole or not at all, and never over another process's key
        except FileExistsError:
            return
    log.warning("memveil: made a master key at %s. Back it up apart from the data: losing it loses the memory.", path)
