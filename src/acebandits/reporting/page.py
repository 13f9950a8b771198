"""The folder that holds a report's page, and the files beside it."""

import filecmp
import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from acebandits.errors import InputError, require
from acebandits.reporting.blocks import Table

PAGE = "report.html"
# A dictionary is written as JSON, and a table as CSV.
Content = str | bytes | dict[str, Any] | Table


def writable_folder(folder: str | os.PathLike[str]) -> Path:
    """Refuse a folder that cannot be written, or cannot be made."""
    root = Path(folder).expanduser()
    nearest = next(path for path in (root, *root.parents) if os.path.lexists(path))
    require(nearest.is_dir(), f"{nearest} is not a folder; give a folder for the report.")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write in {nearest} ({error.strerror}); give another folder.") from None
    return root


def usable_folder(folder: str | os.PathLike[str], names: Iterable[str], marker: str) -> Path:
    """Refuse a folder that cannot be written, or has one of these files but not the marker that comes with them."""
    root = writable_folder(folder)
    for path in (root / name for name in names):
        require(
            not os.path.lexists(path) or (root / marker).exists(),
            f"{path} exists and is from something else; give another folder, or remove it first.",
        )
    return root


def write_folder(folder: str | os.PathLike[str], contents: Mapping[str, Content]) -> Path:
    """Write files by name into a folder. If any would replace a different file, none is written."""
    root = Path(folder).expanduser()
    wanted = {root / name: _encoded(content) for name, content in contents.items()}
    for path, content in wanted.items():
        require(
            not os.path.lexists(path) or (path.is_file() and path.read_bytes() == content),
            f"{path} exists and is different; give another folder, or remove it first.",
        )
    for path, content in wanted.items():
        if not path.exists():
            with whole_file(path) as file:
                file.write(content)
    return root


def _encoded(content: Content) -> bytes:
    if isinstance(content, Table):
        from acebandits.files.writing import write_csv

        write_csv(text := io.StringIO(), content.headers, content.rows)
        return text.getvalue().encode("utf-8-sig")
    if isinstance(content, dict):
        content = json.dumps(content, indent=2, allow_nan=False) + "\n"
    return content.encode() if isinstance(content, str) else content


@contextmanager
def whole_file(name: str | os.PathLike[str], *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """A file that appears complete or not at all, even in a crash, and replaces a different one only if told to."""
    path = Path(name).expanduser().resolve()
    require(not path.is_dir(), f"{name} is a folder; give the name of a file.")
    require(not path.exists() or path.is_file(), f"{name} is not a regular file; name one.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            os.link(draft, path)  # Of two callers that find the name free, only one can.
        except OSError:  # The name is taken, or the file system has no links.
            require(
                overwrite or not path.exists() or filecmp.cmp(draft, path, shallow=False),
                f"{path} exists and is different; give another name, or remove it first.",
            )
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":  # The new name is durable only once its folder is.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
