"""An experiment's time, read from clocks of which any may be wrong."""

from collections.abc import Callable
from typing import Any

from acebandits.errors import InputError

Clock = Callable[[], float]

_YEAR_9999 = 253e9
_MOST_SKEW = 1800.0  # Seconds.


class Timeline:
    """Time stands still for a clock that is a little behind, and is set back by one that is far behind.

    Which of two clocks is wrong shows only later, so nothing is rewritten: each caller reads the times of
    decisions in the light of its own clock.
    """

    def __init__(self, clock: Clock, window: float | None) -> None:
        self.clock, self.window, self.now = clock, window or 0.0, 0.0
        self.skew = min(_MOST_SKEW, (window or _MOST_SKEW) / 2)
        # When time was last set back: the number of the next decision, the time before and the time after.
        self.set_back: tuple[int, float, float] = (0, 0.0, 0.0)

    def to_dict(self) -> dict[str, Any]:
        return {"now": self.now, "set_back": list(self.set_back)}

    def restore(self, saved: dict[str, Any]) -> None:
        self.now, self.set_back = saved["now"], tuple(saved.get("set_back", (0, 0.0, 0.0)))

    def read(self, next_number: int) -> float:
        reading = float(self.clock())
        if not 0 <= reading < _YEAR_9999:
            raise InputError(f"the clock says {reading:g}; it must give the seconds since 1970.")
        if reading < self.now - self.skew:
            self.set_back, self.now = (next_number, self.now, reading), reading
        elif reading > self.now:
            self.now = reading
        return self.now

    def is_over(self, number: int, stamp: float) -> bool:
        """Whether a decision's window is, given the time that was logged with it."""
        first, before, after = self.set_back
        if stamp > self.now:  # Its clock was fast.
            stamp = after
        elif number >= first and stamp < before <= self.now:  # Its clock was slow.
            stamp = before
        return stamp + self.window <= self.now

    def closed_early(self, stamp: float) -> bool:
        """Whether a closed window is still open by this clock, and so was closed by one that was fast."""
        return stamp <= self.now < stamp + self.window
