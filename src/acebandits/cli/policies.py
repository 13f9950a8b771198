"""`acebandits policies`."""

from typing import Any

from acebandits.cli.options import Json
from acebandits.cli.output import print_json

_KEY = (
    "Write a policy as name or name:key=value,key=value. A parameter shown without a value comes from the reward "
    "range, the horizon or ε. Every policy also takes min_share, the least probability of each arm. Those that "
    "read only each arm's totals can forget, with half_life or last, in rounds.",
    "ε-ACE: E[N_ε] is proved finite when the policy is tuned for ε. U-ACE: it is finite for every ε at once. Neither: "
    "it is infinite on some bandit.",
)


def policies(*names: str, json: Json = False) -> None:
    """List the policies, with their parameters, the rewards that they take and what is proved of them.

    Parameters
    ----------
    names
        Policies to explain, with their formulas and sources. By default, a table of all.
    """
    from acebandits.policies import catalogue, naming
    from acebandits.reporting.blocks import Table
    from acebandits.reporting.document import Document
    from acebandits.simulation.fast.selection import can_leap

    found: list[dict[str, Any]] = [
        catalogue.description(name) | {"leaps": can_leap(catalogue.as_policy(name))} for name in names or naming.names()
    ]
    if json:
        print_json({"policies": found})
        return
    rows = [[p["name"], parameters_text(p["parameters"]), p["rewards"], p["guarantee"]] for p in found]
    table = Table(["policy", "parameters", "rewards", "guarantee"], rows, text_columns=4)
    explanations = [f"{p['name']}: {p['summary']} {p['details']}" for p in found if names]
    Document([table, *(" ".join(text.split()) for text in explanations), *_KEY]).show()


def parameters_text(defaults: dict[str, Any]) -> str:
    """A policy's own parameters, each with its default where that is fixed."""
    from acebandits.policies.parameters import parameter_text

    shown = {key: value for key, value in defaults.items() if key not in ("min_share", "half_life", "last")}
    return ", ".join(key if value is None else parameter_text(key, value) for key, value in shown.items())
