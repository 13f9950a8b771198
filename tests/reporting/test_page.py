import os
from xml.etree import ElementTree

import matplotlib
import pytest

from acebandits import InputError
from acebandits.reporting import formats, page, style

NAMES = ["$5 off$", "_x", r"$\nonsense{$", "<b>&", "日本語"]


def named_lines(names):
    with style.figure() as figure:
        axes = figure.subplots()
        lines = [axes.plot([0, index], **style.line(index))[0] for index in range(len(names))]
        style.legend(axes, lines, names)
    return figure


def test_names_are_drawn_as_they_are():
    svg = ElementTree.fromstring(style.render(named_lines(NAMES), "svg"))
    assert set(NAMES) <= {text.text for text in svg.findall(".//{*}text")}


def test_long_names_keep_the_ends_that_tell_them_apart():
    assert formats.one_line("Spring newsletter, subject line 12", 24) == "Spring newslett… line 12"


@pytest.mark.parametrize("kind", ["svg", "pdf", "png"])
def test_a_plot_neither_reads_nor_changes_global_settings(kind):
    first = style.render(named_lines(NAMES[:2]), kind)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = matplotlib.rcParams.copy()
        assert style.render(named_lines(NAMES[:2]), kind) == first
        assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_a_folder_takes_the_same_files_again_but_no_others(tmp_path):
    for _ in range(2):
        page.write_folder(tmp_path / "out", {"a.txt": "ε", "plots/b.bin": b"1"})
    with pytest.raises(InputError, match=r"a\.txt exists and is different"):
        page.write_folder(tmp_path / "out", {"c.txt": "new", "a.txt": "other"})
    assert (tmp_path / "out/a.txt").read_text("utf-8") == "ε"
    assert not (tmp_path / "out/c.txt").exists()


def test_a_file_that_another_caller_writes_meanwhile_is_not_replaced(tmp_path, monkeypatch):
    def link(draft, path, link=os.link):
        path.write_bytes(b"theirs")
        link(draft, path)

    monkeypatch.setattr(os, "link", link)
    monkeypatch.setattr(os.path, "samestat", lambda *_: True)  # Some network drives give every file the number 0.
    with pytest.raises(InputError, match="exists and is different"), page.whole_file(tmp_path / "result") as file:
        file.write(b"mine")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"theirs"]
