import json
import re
from pathlib import Path

import acebandits as ace
from acebandits.cli.policies import parameters_text
from acebandits.policies.catalogue import builtin_class
from acebandits.policies.naming import names


def test_the_table_lists_every_policy(cli):
    rows = {line.split()[0]: line.split()[1:] for line in cli("policies").out.splitlines() if line}
    assert rows.keys() >= set(names())
    assert rows["beta-thompson"] == ["alpha=1,", "beta=1", "bounded", "U-ACE"]


def test_json_and_exported_classes(cli):
    found = {policy["name"]: policy for policy in json.loads(cli("policies", "--json").out)["policies"]}
    assert list(found) == names()
    assert found["exp3"]["parameters"] == {"gamma": None, "min_share": 0}
    for name, policy in found.items():
        assert getattr(ace, policy["class"]) is builtin_class(name)


def test_one_policy_is_explained(cli):
    out = cli("policies", "moss").out
    assert "Audibert" in out
    assert "ucb1" not in out


def test_an_unknown_policy(cli):
    result = cli("policies", "mos")
    assert (result.code, result.err) == (2, "error: there is no policy 'mos'; did you mean 'moss'?\n")


def test_the_docs_page_is_in_step(cli):
    page = (Path(__file__).parents[2] / "docs" / "policies.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| [a-z\d-]+ \| `[A-Z].*", page, re.MULTILINE) == [
        f"| {p['name']} | `{p['class']}` | {parameters_text(p['parameters'])} | {p['rewards']} "
        f"| {p['guarantee']} | {'yes' if p['leaps'] else 'no'} |"
        for p in json.loads(cli("policies", "--json").out)["policies"]
    ]
    assert set(re.findall(r"^\| `([^`]*)`", page, re.MULTILINE)) >= set(names())
