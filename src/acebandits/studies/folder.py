"""A study's folder. Outputs appear together at the end, and those they replace are set aside, not lost."""

import errno
import filecmp
import hashlib
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from acebandits.errors import InputError, require
from acebandits.files.writing import write_csv
from acebandits.reporting.page import PAGE, writable_folder, write_folder
from acebandits.results.files import FILE_NAME as RESULT_FILE
from acebandits.results.files import as_json
from acebandits.results.report import REPORT_FILES
from acebandits.results.result import Result
from acebandits.studies.averages import Json
from acebandits.studies.checkpoints import Checkpoints, checkpoints_in
from acebandits.studies.findings import ALONE, Study
from acebandits.studies.swept import Sweep

FORMAT = 1  # A key of the saved findings never changes its meaning.
_FINDINGS, _PROGRESS, _DRAFT, _RESULTS, _TABLE = "study.json", "progress.db", ".unfinished", "bandits", "study.csv"
_OUTPUTS = (_RESULTS, _TABLE, RESULT_FILE, *REPORT_FILES, _FINDINGS)  # The last one marks the study as finished.


class Folder:
    def __init__(self, root: Path, checkpoints: Checkpoints) -> None:
        self.root, self.draft, self.checkpoints = root, root / _DRAFT, checkpoints

    def keep(self, name: str, result: Result) -> str:
        """Save a bandit's result, and give its place. A file's name never stands for two different results."""
        saved = result.save(self.draft / _RESULTS / "next.npz")
        label = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or "result"
        with saved.open("rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
        place = f"{_RESULTS}/{label}-{content[:12]}.npz"
        saved.replace(self.draft / place)
        return place

    def publish(self, findings: Json) -> Study:
        self.checkpoints.connection.commit()
        draft = study_of(findings, self.draft)
        table = draft.to_pandas()
        write_csv(self.draft / _TABLE, list(table.columns), table.astype(object).where(table.notna(), None).to_numpy())
        if draft.bandits == (ALONE,):
            draft[ALONE].report(self.draft)
        else:
            write_folder(self.draft, {PAGE: draft.document().html()})
        write_folder(self.draft, {_FINDINGS: as_json(findings)})
        if not _holds(self.root, self.draft):
            earlier = (self.root / "earlier" / str(number) for number in itertools.count(1))
            _move(reversed(_OUTPUTS), self.root, next(folder for folder in earlier if not folder.exists()))
            _move(_OUTPUTS, self.draft, self.root)
        return study_of(findings, self.root)


def study_of(findings: Json, results: Mapping[str, Result] | Path) -> Study:
    return (Sweep if "over" in findings else Study)(findings, results)


def load_study(folder: str | os.PathLike[str]) -> Study:
    """Open the folder of a finished study or sweep, from this or any earlier release."""
    path = Path(folder).expanduser().absolute() / _FINDINGS
    require(path.is_file(), f"there is no {path}; give the folder of a study that has finished.")
    try:
        findings = json.loads(path.read_bytes())
        if findings["format"] <= FORMAT:
            return study_of(findings, path.parent)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged; run the study again in the same folder.") from error
    raise InputError(f"{path} is from a later release; upgrade acebandits.")


@contextmanager
def study_folder(out: str | os.PathLike[str]) -> Iterator[Folder]:
    root = writable_folder(out).absolute()
    for name in (*_OUTPUTS, _DRAFT):
        require(  # In this order, as another study may start here between the two looks.
            not (root / name).exists() or (root / _PROGRESS).exists() or (root / _FINDINGS).exists(),
            f"{root / name} is not from a study; give another folder.",
        )
    root.mkdir(parents=True, exist_ok=True)
    with checkpoints_in(root / _PROGRESS) as checkpoints:
        shutil.rmtree(root / _DRAFT, ignore_errors=True)  # What a killed attempt left.
        try:
            yield Folder(root, checkpoints)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(
                f"cannot write in {root} ({error.strerror}); free some space, and run the same command to continue."
            ) from error
        finally:
            shutil.rmtree(root / _DRAFT, ignore_errors=True)


def _holds(first: Path, second: Path) -> bool:
    """Whether the first folder has the second's files, with the same bytes."""
    files = [str(path.relative_to(second)) for path in second.rglob("*") if path.is_file()]
    return len(filecmp.cmpfiles(first, second, files, shallow=False)[0]) == len(files)


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists():
            target.mkdir(parents=True, exist_ok=True)
            (source / name).rename(target / name)
