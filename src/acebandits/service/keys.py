"""The two keys, and where they are kept."""

import hashlib
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from acebandits.errors import require
from acebandits.live.storage.location import read_location

Role = Literal["anyone", "client", "admin"]
CLIENT, ADMIN = "ACEBANDITS_CLIENT_KEY", "ACEBANDITS_ADMIN_KEY"
_SHORTEST_PUBLIC_KEY = 16


@dataclass(frozen=True)
class Keys:
    client: str = field(repr=False)
    admin: str = field(repr=False)
    file: Path | None = None  # Where those that we made are kept.

    def role_of(self, key: bytes) -> Role:
        if hmac.compare_digest(key, self.client.encode()):
            return "client"
        return "admin" if hmac.compare_digest(key, self.admin.encode()) else "anyone"


def find_keys(database: str, *, is_public: bool) -> Keys:
    """From the environment; or else from a file that only its owner can read, which is made on first use."""
    found = {name: os.environ.get(name, "").strip() for name in (CLIENT, ADMIN)}
    file = None if all(found.values()) else _key_file(database)
    kept = {} if file is None else _kept_keys(file)
    for name in found:
        key = found[name] = found[name] or kept.get(name, "")
        require(key, f"{file} has no {name}; set it, or delete the file to have new keys made.")
        require(key.isascii() and key.isprintable(), f"{name} cannot go in a header; use ASCII letters and digits.")
        require(
            len(key) >= _SHORTEST_PUBLIC_KEY or not is_public,
            f"{name} is short enough to guess; beyond loopback, give at least {_SHORTEST_PUBLIC_KEY} characters.",
        )
    require(found[CLIENT] != found[ADMIN], "the two keys are the same, so any client could read all; change one.")
    return Keys(found[CLIENT], found[ADMIN], file)


def _key_file(database: str) -> Path:
    place = read_location(database)
    if isinstance(place, str):
        return Path(f"{Path(place).expanduser().resolve()}.keys")
    server = [place.get(part) for part in ("service", "host", "hostaddr", "port", "dbname", "user", "options")]
    folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "acebandits")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / f"{hashlib.sha256(repr(server).encode()).hexdigest()[:16]}.keys"


def _kept_keys(file: Path) -> dict[str, str]:
    if not file.exists():
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
            draft.write(f"{CLIENT}=client_{secrets.token_hex(16)}\n{ADMIN}=admin_{secrets.token_hex(24)}\n")
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):  # Of two servers that start together, the first one's keys stand.
                os.link(draft.name, file)
    lines = (line.partition("=") for line in file.read_text(encoding="utf-8").splitlines())
    return {name.strip(): key.strip() for name, _, key in lines}
