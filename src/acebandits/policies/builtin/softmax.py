from acebandits.policies.history import History
from acebandits.policies.settings import a_tenth_of_the_range, parameter, scratch
from acebandits.policies.weights import WeightsPolicy


class Softmax(WeightsPolicy):
    """Pulls an arm in proportion to exp(mean / temperature), after one pull of each.

    `temperature` is in the user's units, and is a tenth of the range unless given. This is Boltzmann exploration
    at a fixed rate: see Cesa-Bianchi, Gentile, Lugosi and Neu (2017), "Boltzmann exploration done right".
    """

    name = "softmax"
    monotone = True

    temperature: float | None = parameter(None, least=1e-100, usual=a_tenth_of_the_range)
    coldness: float = scratch()

    def start(self, seen: History) -> None:
        self.coldness = seen.scale / (self.temperature or 0.0)

    def log_weight(self, mean: float, best: float, pulls: float) -> float:
        return (mean - best) * self.coldness
