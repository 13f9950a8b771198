"""A file's bytes as text."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from acebandits.errors import FileError

# This bounds the memory in use. It changes nothing in how a file is understood.
BLOCK_CHARACTERS = 2**21


@contextmanager
def opened(path: Path, newline: str | None) -> Iterator[TextIO]:
    """Unicode only: a guess among the older encodings would garble names without a word."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    try:
        with path.open(encoding=encoding, newline=newline) as text:
            yield text
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 15, 0) : error.end + 15].decode(errors="replace")
        raise FileError(
            f"{path.name} is not UTF-8 text, near {near!r}; save it as UTF-8 (in Excel, CSV UTF-8) or as .xlsx."
        ) from None


def blocks(path: Path, newline: str | None) -> Iterator[str]:
    """The text in blocks of whole lines, without the byte order marks that files joined end to end have inside."""
    with opened(path, newline) as file:
        while text := file.read(BLOCK_CHARACTERS) + file.readline():
            yield text.replace("\ufeff", "") + ("" if text.endswith(("\n", "\r")) else "\n")
