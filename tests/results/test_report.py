import csv
import html
import json
import re

import pytest

import acebandits as ace
from acebandits.reporting import style
from acebandits.results import report

NAMES = ["<b>", "=1+1", "$5 off$", "[red]"]
COMMAND = ["simulate", "--policy", "ucb1", "--policy", "epsilon-greedy", "--horizon", 100, "--runs", 40]


def test_out_writes_everything_and_names_stay_text(cli, tmp_path, monkeypatch):
    def quicker(figure, kind, render=style.render, **options):
        """Embedding fonts is slow, so the only real PDF is the one with the names in it."""
        is_named = figure.axes[0].get_ylabel().startswith("arm")
        return render(figure, kind, **options) if kind != "pdf" or is_named else b""

    monkeypatch.setattr(style, "render", quicker)
    arms, out = tmp_path / "arms.csv", tmp_path / "new/out"
    arms.write_text("arm,mean\n" + "".join(f"{name},0.{8 - i}\n" for i, name in enumerate(NAMES)))
    ran = cli(*COMMAND, "--arms", arms, "--seed", 1, "--json", "--out", out)
    result = ace.load(out)
    assert json.loads(ran.out) == result.to_dict()
    assert ran.err.endswith(f"Wrote {out / 'report.html'}\n")
    assert [len(list(out.glob(f"*.{kind}"))) for kind in ("pdf", "svg")] == [6, 6]
    assert (out / "pulls.pdf").read_bytes().startswith(b"%PDF")

    page = (out / "report.html").read_text("utf-8")
    assert html.unescape(re.search(r"<p[ >][^>]*>([^<]*)", page)[1]) == result.finding()
    assert "<b>" not in page
    assert all(f" {html.escape(name)} 0." in page for name in NAMES)
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}

    with (out / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        pulls = [row for row in csv.DictReader(file) if (row["policy"], row["measure"]) == ("ucb1", "pulls")]
    assert [row["arm"] for row in pulls] == ["<b>", "'=1+1", "$5 off$", "[red]"]
    assert [float(row["mean"]) for row in pulls] == result["ucb1"].pulls.mean.tolist()

    # The same study may be run again, and gives the same files.
    again = cli(*COMMAND, "--arms", arms, "--seed", 1, "--out", out)
    assert again.code == 0
    assert all(name in again.out for name in NAMES)


def test_a_name_cannot_steer_the_terminal(usual):
    assert "\x1b" not in str(usual)
    assert str(usual).splitlines()[0].endswith("_two lines [31m 0.2")


def test_any_result_has_a_report(any_result, tmp_path, no_figures):
    page = any_result.report(tmp_path).read_text("utf-8")
    assert any_result.finding() in html.unescape(page)
    assert not re.search(r"\bnan\b", page)
    assert ace.load(tmp_path).to_dict() == any_result.to_dict()


def test_a_folder_is_refused_before_any_work(cli, drawn, tmp_path, monkeypatch, no_figures):
    command = [*COMMAND, "--means", "0.6,0.4"]
    cli(*command, "--seed", 1, "--out", tmp_path / "study")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/results.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}

    monkeypatch.setattr(ace, "simulate", lambda *_, **__: pytest.fail("the simulation started"))
    for options, folder, reason in [
        (["--seed", 2], "study", "holds a different study"),
        ([], "study", "holds a different study"),
        (["--seed", 1, "--policy", "beta-thompson"], "study", "holds a different study"),
        ([], "other", "results.csv exists"),
        ([], "other/results.csv/below", "is not a folder"),
    ]:
        refused = cli(*command, *options, "--out", tmp_path / folder)
        assert (refused.code, refused.out, refused.err.count("\n")) == (2, "", 1)
        assert reason in refused.err
    with pytest.raises(ace.InputError, match="exists and is different"):
        drawn.report(tmp_path / "study")
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*/*")}


def test_the_numbers_survive_a_failure_after_the_simulation(cli, tmp_path, monkeypatch):
    def fill_the_disk(*_):
        raise OSError("no space left")

    monkeypatch.setattr(report, "_blocks", fill_the_disk)
    ran = cli(*COMMAND, "--means", "0.6,0.4", "--json", "--out", tmp_path)
    assert ran.code == 2
    assert json.loads(ran.out) == ace.load(tmp_path).to_dict()
