from math import inf, log, sqrt

from acebandits.policies.index import IndexPolicy
from acebandits.policies.settings import Setting, parameter


def _last_round(setting: Setting) -> int | None:
    return int(setting.horizon) if setting.horizon < inf else None


class MOSS(IndexPolicy):
    """Pulls the arm with the highest mean + sqrt(max(0, ln(horizon / (K · pulls))) / pulls).

    `horizon` is the run's unless given. Where there is none, t takes its place. Audibert and Bubeck (2010),
    "Regret bounds and minimax policies under partial monitoring".
    """

    name = "moss"
    guarantee = "neither"
    monotone = True

    horizon: int | None = parameter(None, least=1, usual=_last_round)

    def index(self, mean: float, pulls: float, t: float) -> float:
        even_share = (self.horizon or t) / len(self.scores)
        return mean + sqrt(log(max(even_share / pulls, 1.0)) / pulls)
