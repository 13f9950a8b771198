"""Writing the file that holds a result: a ZIP archive of one JSON header and NumPy arrays. Nothing in it is code.

docs/results.md describes every name used here. A name never changes its meaning, and a new field needs a default.
"""

import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from acebandits.jit.arrays import Array
from acebandits.reporting.page import whole_file
from acebandits.results.data import ResultData
from acebandits.results.policy_result import PolicyResult

FORMAT = 2
FILE_NAME = "result.npz"
HEADER = "result.json"
Arrays = dict[str, Array]


def save(result: ResultData, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """The same result always gives the same bytes: members opened by name carry no date."""
    target = Path(path).expanduser()
    header, arrays = pack(result)
    with whole_file(target, overwrite=overwrite) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(HEADER, "w") as member:
            member.write(as_json(header).encode())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)
    return target


def as_json(values: Any) -> str:
    """Strict JSON. Settings may hold the NumPy numbers that a user passed."""
    return json.dumps(values, allow_nan=False, default=lambda number: number.tolist())


def pack(result: ResultData) -> tuple[dict[str, Any], Arrays]:
    """A header, and arrays whose names start with the position of their policy."""
    policies = [pack_policy(policy) for policy in result]
    header = {
        "format": FORMAT,
        "version": result.version,
        "arms": list(result.arms),
        "means": list(result.means),
        "settings": result.settings,
        "results": [entry for entry, _ in policies],
    }
    arrays = {f"{position}/{name}": array for position, (_, own) in enumerate(policies) for name, array in own.items()}
    return header, arrays


def pack_policy(policy: PolicyResult) -> tuple[dict[str, Any], Arrays]:
    """An estimate becomes one array, with its mean, se, low and high along the first axis."""
    entry = {each.name: getattr(policy, each.name) for each in fields(policy) if each.name not in ("curves", "runs")}
    arrays: Arrays = {
        f"curves/{name}": curve if name == "times" else curve.stacked() for name, curve in vars(policy.curves).items()
    }
    if policy.runs is not None:
        arrays |= {f"runs/{name}": ends for name, ends in policy.runs.arrays().items()}
        arrays |= {f"paths/{name}": path for name, path in policy.runs.paths.items()}
    return entry | {"exact": policy.runs is None}, arrays
