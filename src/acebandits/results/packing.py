"""Getting a result back from its file, or from the header and arrays that `pack` makes of it."""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from acebandits.errors import InputError, require
from acebandits.results.estimates import Estimate
from acebandits.results.files import FILE_NAME, FORMAT, HEADER, Arrays, pack, pack_policy
from acebandits.results.policy_result import Curves, PolicyResult, Runs
from acebandits.results.result import Result

__all__ = ["load", "pack", "pack_policy", "unpack", "unpack_policy"]


def load(path: str | os.PathLike[str]) -> Result:
    """Open a file from `Result.save`, or the folder of a report."""
    source = Path(path).expanduser()
    if source.is_dir():
        source /= FILE_NAME
    require(source.is_file(), f"there is no file {source}; give the path of a saved result.")
    try:
        with ZipFile(source) as archive:
            header = json.loads(archive.read(HEADER))
            _check_format(header)  # A later format may store its arrays in another way.
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        return unpack(header, arrays)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError(
            f"{source} is not a saved result, or is damaged; give a file written by `Result.save`, or the folder of a "
            "report."
        ) from error


def unpack(header: Mapping[str, Any], arrays: Arrays) -> Result:
    _check_format(header)
    own = _by_folder(arrays)
    results = tuple(unpack_policy(entry, own[str(position)]) for position, entry in enumerate(header["results"]))
    options = dict(header["settings"])
    bandit = options.pop("bandit")
    return Result(tuple(header["arms"]), tuple(header["means"]), results, options, bandit, header["version"])


def unpack_policy(entry: Mapping[str, Any], arrays: Arrays) -> PolicyResult:
    folders = _by_folder(arrays)
    times = folders["curves"].pop("times")
    return PolicyResult(
        curves=Curves(times=times, **{name: Estimate(*parts) for name, parts in folders["curves"].items()}),
        runs=None if entry["exact"] else Runs(**folders["runs"], paths=folders.get("paths", {})),
        **{name: _as_tuples(value) for name, value in entry.items() if name != "exact"},
    )


def _check_format(header: Mapping[str, Any]) -> None:
    require(
        header["format"] <= FORMAT,
        f"this result is in format {header['format']}, from a later release, and this release reads formats up "
        f"to {FORMAT}; upgrade acebandits.",
    )


def _by_folder(arrays: Arrays) -> dict[str, Arrays]:
    folders: dict[str, Arrays] = {}
    for path, array in arrays.items():
        folder, _, name = path.partition("/")
        folders.setdefault(folder, {})[name] = array
    return folders


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
