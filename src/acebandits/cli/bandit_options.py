"""The options that say which bandit a command is about."""

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

import acebandits as ace
from acebandits.cli.output import note
from acebandits.errors import finite_number, require

if TYPE_CHECKING:
    from acebandits.bandits.bandit import Bandit
    from acebandits.bandits.varying import Varying
    from acebandits.files.arms.totals import ArmTotals

_BANDIT = Parameter(group=Group("The bandit", sort_key=0))
_VARYING = Parameter(group=Group("Means that vary", sort_key=1))
_FILE = Parameter(group=Group("Reading the file (usual column names need no option)"))
_SIGNED = Parameter(allow_leading_hyphen=True)
RangeText = Annotated[str | None, _SIGNED]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class FileReading:
    """How to read a file of arms."""

    where: Annotated[list[str], _FILE, Parameter(show_default=False)] = field(default_factory=list)
    """Use only the rows with column=value. May be repeated."""
    metric: Annotated[str | None, _FILE] = None
    """What to measure where the file has several things, such as conversions or revenue."""
    name_column: Annotated[str | None, _FILE] = None
    """The arms' names, or "row" or "column" to make each of those an arm."""
    trials_column: Annotated[str | None, _FILE] = None
    """Visitors, impressions or another count of observations."""
    successes_column: Annotated[str | None, _FILE] = None
    """Conversions, clicks or another count of successes."""
    revenue_column: Annotated[str | None, _FILE] = None
    """Each row's total revenue."""
    mean_column: Annotated[str | None, _FILE] = None
    """Mean rewards or rates."""
    sd_column: Annotated[str | None, _FILE] = None
    """Standard deviations of single rewards."""
    reward_column: Annotated[str | None, _FILE] = None
    """One observed reward a row."""
    vote_columns: Annotated[str | None, _FILE] = None
    """Counts of votes and what they are worth, such as bad=1,fair=2,good=3."""
    cumulative: Annotated[bool | None, _FILE, Parameter(negative="--no-cumulative")] = None
    """Whether an arm's rows are running totals, of which only the latest counts."""
    sheet: Annotated[str | None, _FILE] = None
    """The sheet of a workbook."""
    decimal: Annotated[str | None, _FILE] = None
    """The decimal mark, "." or ",", where the file does not show it."""

    def for_file(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(FileReading)}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class BanditOptions(FileReading):
    """Give a command a parameter `source: BanditOptions = NO_BANDIT` to add these options to it."""

    means: Annotated[str | None, _BANDIT, _SIGNED] = None
    """Each arm's chance of a reward, such as 0.6,0.4."""
    arms: Annotated[list[Path] | None, _BANDIT] = None
    """A CSV, TSV or xlsx file of means, counts, votes, rewards or events. Repeat it if each arm has a file."""
    reward_range: Annotated[RangeText, _BANDIT] = None
    """The least and the greatest reward, such as 1,5."""

    def bandit(self) -> "Bandit":
        """The bandit, with a note on stderr if it came from a file."""
        return self.totals().bandit()

    def totals(self) -> "ArmTotals":
        """The step before the bandit, in which an arm may have no observations yet."""
        if self.means is None or self.arms is not None:
            return self._read(None)[""]
        import numpy as np

        from acebandits.bandits.bandit import arm_names
        from acebandits.files.arms.totals import ArmTotals

        for name, value in self.for_file().items():
            require(not value, f"--{name.replace('_', '-')} is for a file; give --arms FILE or leave it out.")
        means = np.array(_numbers(self.means, "a mean"))
        require(len(means), "the bandit has no arms; give means such as --means 0.6,0.4.")
        return ArmTotals(
            "means", "mean", arm_names(None, len(means)), means, reward_range=read_range(self.reward_range)
        )

    def bandits(self, by: str) -> dict[str, "Bandit"]:
        """One bandit for each value of a column of the file."""
        from acebandits.files.arms.files import bandits_from

        require(self.arms, "--by names a column of a file; give --arms FILE.")
        return bandits_from(self._read(by))

    def _read(self, by: str | None) -> dict[str, "ArmTotals"]:
        from acebandits.files.arms.files import read_totals_by

        require(self.arms, "there is no bandit; give --means 0.6,0.4 or --arms FILE.")
        require(self.means is None, "--means and --arms each describe a bandit; give only one of them.")
        groups = read_totals_by(self.arms or [], by, reward_range=read_range(self.reward_range), **self.for_file())
        first = next(iter(groups.values()))
        note(first.note if len(groups) == 1 else first.columns)
        return groups


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class VaryingOptions:
    """The options of `simulate` that give a bandit whose means vary."""

    changing: Annotated[Path | None, _VARYING] = None
    """A file of each arm's mean after so many rounds, or of totals by period, such as by day."""
    period: Annotated[str | None, _VARYING] = None
    """That file's column of periods."""
    smooth: Annotated[bool, _VARYING] = False
    """Move those means in straight lines, not in steps."""
    replay: Annotated[Path | None, _VARYING] = None
    """A file of rewards, with a row for each round and a column for each arm."""
    contextual: Annotated[Path | None, _VARYING] = None
    """A file of counts by segment, or a labelled table."""
    segments: Annotated[str | None, _VARYING] = None
    """That file's columns of segments, such as device,country."""
    label: Annotated[str | None, _VARYING] = None
    """That table's column of right answers. Its other columns are the features."""

    def bandit(self, source: BanditOptions) -> "Varying":
        """The bandit, with a note on stderr. `source` says how to read its file."""
        require(self.changing or not (self.period or self.smooth), "--period and --smooth need --changing FILE.")
        require(self.contextual or not (self.segments or self.label), "--segments and --label need --contextual FILE.")
        ways = ("means", "arms", "changing", "replay", "contextual")
        given = [f"--{way}" for way in ways if (vars(self) | vars(source))[way] is not None]
        require(len(given) == 1, f"{' and '.join(given)} each describe a bandit; give only one of them.")
        options: dict[str, Any] = source.for_file() | {"reward_range": read_range(source.reward_range)}
        bandit: Varying
        if self.changing:
            bandit = ace.read_changing(self.changing, self.period, smooth=self.smooth, **options)
        elif self.contextual:
            bandit = ace.read_contextual(self.contextual, self.segments, label=self.label, **options)
        else:
            bandit = ace.read_replay(str(self.replay), **options)
        note(bandit.note)
        return bandit


NO_BANDIT = BanditOptions()
FIXED = VaryingOptions()
USUAL_FILE = FileReading()


def read_range(text: str | None) -> tuple[float, float] | None:
    """What `--reward-range LOW,HIGH` says, in every command."""
    from acebandits.bandits.bandit import checked_range

    return None if text is None else checked_range(_numbers(text, "an end of the reward range"))


def _numbers(text: str, what: str) -> list[float]:
    """A list such as "0.6,0.4", "[0.6, 0.4]" or "3%,4%"."""
    text = text.strip("[], ")
    entries = [entry.strip() for entry in text.split(",")] if "," in text else text.split()
    require(
        not any(re.search(r"[;\s]|^0\d+$", entry) for entry in entries),
        f"{text!r} is not a clear list of numbers; use a decimal point, and commas between them: 0.6,0.4.",
    )
    return [finite_number(entry[:-1] + "e-2" if entry.endswith("%") else entry, what) for entry in entries]
