"""Code to paste into a site. It names the client key's variable, so that a page can be shown or shared without it."""

import json
import shlex
from typing import Any
from urllib.parse import quote

from acebandits.live.experiment import Experiment
from acebandits.reporting.blocks import Code


def snippets(shown: Experiment, origin: str, control: str) -> dict[str, list[Code]]:
    """By language."""
    url, rules = f"{origin}/v1/experiments/{quote(shown.name, safe='')}", shown.rules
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
