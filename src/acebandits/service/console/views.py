"""The console's pages as HTML. Those that read the database run in the office."""

import json
import shlex
from dataclasses import dataclass, field, fields
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from acebandits.errors import InputError
from acebandits.inference import wording
from acebandits.live.agent import Agent
from acebandits.live.course import course_of
from acebandits.live.experiment import Experiment
from acebandits.live.rules import Rules
from acebandits.live.settings import Keywords, Settings, as_length
from acebandits.option import options_of
from acebandits.policies.builtin import names
from acebandits.reporting.blocks import Code, Table
from acebandits.reporting.document import templates
from acebandits.service.console.charts import charts
from acebandits.service.demo import LABEL
from acebandits.service.handles import Handles

_PER_PAGE = 20
_MAIN_SETTINGS = ("window", "cap", "planned")


@dataclass
class Frame:
    """What every page is given."""

    token: str  # For its forms; empty if nobody is signed in.
    origin: str  # Such as http://127.0.0.1:8016.
    fields: dict[str, str] = field(default_factory=dict)  # The query, or the form that was sent.
    problem: str = ""


def address(name: str) -> str:
    return f"/experiments/{quote(name, safe='')}"


def render(template: str, frame: Frame, **values: Any) -> str:
    page = templates(Path(__file__).with_name("templates")).get_template(template)
    return page.render(**vars(frame), address=address, simulated=LABEL, **values)


def listing(handles: Handles, frame: Frame) -> str:
    everything, sought = handles.experiments.list(), frame.fields.get("find", "").strip()
    found = [summary for summary in everything if sought.casefold() in summary.name.casefold()]
    pages = max(1, -(-len(found) // _PER_PAGE))
    page = min(max(_count(frame, "page") or 1, 1), pages)
    rows = [(summary, _verdict(handles, summary.name)) for summary in found[(page - 1) * _PER_PAGE : page * _PER_PAGE]]
    erased = _count(frame, "erased")
    return render(
        "list.html", frame, rows=rows, total=len(everything), find=sought, page=page, pages=pages, erased=erased
    )


def experiment(shown: Experiment, frame: Frame) -> str:
    status = shown.status()
    return render(
        "experiment.html",
        frame,
        name=shown.name,
        status=status,
        report=status.document().blocks,
        charts=charts(shown.course(), status),
        values={name: json.dumps(value, ensure_ascii=False) for name, value in shown.values.items()},
        snippets=_snippets(shown, frame.origin, status.control),
        settings=[Table(["setting", "value"], _settings(shown.rules), text_columns=2)],
    )


def new_form(frame: Frame) -> str:
    if not frame.problem:
        frame.fields = {"arms": "control\n", "window": "1d"}
    options = options_of(Keywords)
    main = {name: options[name] for name in _MAIN_SETTINGS}
    rest = {name: option for name, option in options.items() if name not in main}
    return render("new.html", frame, main=main, rest=rest, policies=names(), flag=bool)


def warm_up() -> None:
    """Load all that a first page needs."""
    agent = Agent(arms=["a", "b"], window=10, seed=1, clock=count().__next__)
    for visit in range(600):
        agent.observe(agent.choose().id, visit % 2)
    render("reference.html", Frame("", ""), blocks=charts(agent._read(course_of), agent.status()))


def _count(frame: Frame, key: str) -> int | None:
    text = frame.fields.get(key, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _verdict(handles: Handles, name: str) -> str:
    try:
        return wording.verdict(handles.use(name, Experiment.status))
    except InputError as error:
        return f"It cannot be served: {error}".replace("`", "")


def _settings(rules: Rules) -> list[list[str]]:
    rows = [
        ["policy", str(rules.policy)],
        ["rewards", f"{rules.low:,g} to {rules.high:,g}" + (", capped" if rules.capped else "")],
    ]
    for name in (spec.name for spec in fields(Settings) if spec.name not in ("seed", "features")):
        if value := getattr(rules, name):
            text = as_length(value) if name in ("window", "update_every") else "yes" if value is True else str(value)
            rows.append([name.replace("_", " "), text])
    rows += (
        [f"feature {name}", json.dumps(values, ensure_ascii=False)] for name, values in rules.features.declared.items()
    )
    return rows


def _snippets(shown: Experiment, origin: str, control: str) -> dict[str, list[Code]]:
    """By language. They name the client key's variable, so that a page can be shown or shared without it."""
    url, rules = f"{origin}/v1{address(shown.name)}", shown.rules
    reward: dict[str, Any] = {"reward": 1 if rules.low <= 1 <= rules.high else rules.high}
    if rules.capped and rules.window:
        reward = {"reward": min(59.9, rules.high), "event": "order-1042"}
    if rules.window:
        reward["skip_late"] = True
    rest, example = json.dumps(reward)[1:-1], {name: values[0] for name, values in shown.features.items()}
    context = f', "context": {json.dumps(example)}' if example else ""
    default = shown.values[control]  # What a visitor sees if the server cannot answer.
    curl = 'curl -H "Authorization: Bearer $ACEBANDITS_CLIENT_KEY" \\\n  {} \\\n  --json {}'
    javascript = f"""\
const post = (path, body) =>
  fetch({json.dumps(url + "/")} + path, {{
    method: "POST",
    headers: {{ Authorization: `Bearer ${{ACEBANDITS_CLIENT_KEY}}` }},
    body: JSON.stringify(body),
  }}).then((response) => response.json()).catch((error) => ({{ error }}));

// Show this value. If the server cannot answer, it is the control's.
const {{ value = {json.dumps(default)} }} = await post("decisions", {{ "unit": visitorId{context} }});
await post("rewards", {{ "unit": visitorId, {rest} }});  // When they convert."""
    python = f"""\
import os
from openfeature import api
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

headers = {{"Authorization": "Bearer " + os.environ["ACEBANDITS_CLIENT_KEY"]}}
api.set_provider(OFREPProvider({origin!r}, headers_factory=lambda: headers))
{_evaluation(shown.name, default, example)}"""
    calls = {"decisions": f'{{"unit": "17"{context}}}', "rewards": f'{{"unit": "17", {rest}}}'}
    shell = "\n".join(curl.format(shlex.quote(f"{url}/{path}"), shlex.quote(body)) for path, body in calls.items())
    javascript = javascript.replace("<", r"\u003c")  # A name that holds </script> would end the script in a page.
    return {"JavaScript": [Code(javascript)], "curl": [Code(shell)], "OpenFeature, in Python": [Code(python)]}


def _evaluation(name: str, default: Any, attributes: dict[str, Any]) -> str:
    """OpenFeature has a method for each type of value. Its providers put the key in the address as it is."""
    kind = {bool: "boolean", str: "string", int: "integer", float: "float"}.get(type(default), "object")
    key = quote(name, safe=" ()")
    visitor = f"visitor = EvaluationContext(visitor_id{f', {attributes!r}' if attributes else ''})"
    return f"{visitor}\nvalue = api.get_client().get_{kind}_value({key!r}, {default!r}, visitor)"
