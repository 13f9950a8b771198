import dataclasses
import json
import math
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest

import acebandits as ace
from acebandits.results import files

# Written by the first release. Never write it again: it stands for the files that users hold.
FORMAT_1 = Path(__file__).with_name("format-1.npz")


def assert_same(found, wanted):
    assert type(found) is type(wanted)
    if dataclasses.is_dataclass(wanted):
        for field in dataclasses.fields(wanted):
            assert_same(getattr(found, field.name), getattr(wanted, field.name))
    elif isinstance(wanted, SimpleNamespace):
        assert_same(vars(found), vars(wanted))
    elif isinstance(wanted, dict):
        assert found.keys() == wanted.keys()
        for name in wanted:
            assert_same(found[name], wanted[name])
    elif isinstance(wanted, np.ndarray):
        np.testing.assert_array_equal(found, wanted, strict=True)
    else:
        assert found == wanted


def test_a_result_comes_back_whole(any_result, tmp_path):
    loaded = ace.load(any_result.save(tmp_path / "result.npz"))
    for found, wanted in zip(loaded, any_result, strict=True):
        assert_same(found, wanted)
    assert loaded.settings == json.loads(json.dumps(any_result.settings))
    assert loaded.to_dict(curves=True) == any_result.to_dict(curves=True)
    assert loaded.save(tmp_path / "again.npz").read_bytes() == (tmp_path / "result.npz").read_bytes()


def test_the_bandit_and_seed_come_back_and_give_the_same_numbers(tmp_path):
    ratings = ace.Discrete(range(7), np.random.default_rng(0).random(7))
    arms = [ratings, 0.3, ace.Constant(2), ace.Beta(np.int64(2), 3, 0, 6), ace.Gaussian(1, 2)]
    bandit = ace.Bandit(arms, "αβγδε", (0, 10), range(5))
    options = {"epsilons": [0.5], "horizon": 50, "runs": 4}
    result = ace.simulate(bandit, "epsilon-greedy", seed=2**100 + 1, stress=np.True_, **options)
    loaded = ace.load(result.save(tmp_path / "result.npz"))
    assert loaded.bandit == bandit
    assert_same(ace.simulate(loaded.bandit, loaded[0].policy, seed=loaded.seed, **options)[0], result[0])


def test_a_format_2_file_still_opens():
    (found,) = result = ace.load(FORMAT_1.with_name("format-2.npz"))
    assert (found.policy, found.status, found.strided) == ("paced", ("censored",), True)
    assert (found.sample_complexity.mean.tolist(), found.remainders) == ([34.890918446747136], (287.2005480425502,))
    assert found.simple_regret.mean == 0.07783594695295215
    assert "which the interval includes" in str(result)


def test_a_format_1_file_still_opens():
    result = ace.load(FORMAT_1)
    assert result.bandit == ace.Bandit([0.6, ace.Discrete([0, 0.5, 1], [2, 2, 1])], ["=1+1", "ε"])
    assert (result.version, result.seed, result.horizon, result.epsilons) == ("0.1.0", 7, math.inf, (0.05, 0.3))
    greedy, ucb, exact = result
    assert (greedy.status, ucb.status) == (("finite", "finite"), ("infinite", "finite"))
    assert greedy.sample_complexity.mean.tolist() == [32.094097484851815, 0]
    assert ucb.runs.weight.tolist() == [0.9837526739725717, 0.6643240144663777, 1.8726074874606085]
    assert ucb.runs.paths["pulls"][:, -1].tolist() == ucb.runs.pulls.tolist() == [[7, 13], [10, 10], [15, 5]]
    assert (exact.runs, exact.dropped_mass) == (None, 1e-15)
    assert "infinite" in str(result)


def test_a_later_format_is_refused(single, tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(files, "FORMAT", files.FORMAT + 1)
        single.save(tmp_path / "later.npz")
    with pytest.raises(ace.InputError, match=r"later\.npz: .* from a later release.*upgrade acebandits"):
        ace.load(tmp_path / "later.npz")


def test_other_and_damaged_files_are_refused(tmp_path):
    whole, path = FORMAT_1.read_bytes(), tmp_path / "bad.npz"
    with ZipFile(FORMAT_1) as archive:
        inside = archive.getinfo("0/curves/regret.npy").header_offset + 150
    flipped = whole[:inside] + bytes([whole[inside] ^ 1]) + whole[inside + 1 :]
    np.savez(path, x=[1])
    for content in (path.read_bytes(), b"", b"arm,mean\n", whole[:-100], flipped):
        path.write_bytes(content)
        with pytest.raises(ace.InputError, match="is not a saved result, or is damaged"):
            ace.load(path)
    with pytest.raises(ace.InputError, match="there is no file"):
        ace.load(tmp_path)


def test_saving_loses_nothing(single, drawn, tmp_path, monkeypatch):
    path = single.save(tmp_path / "result.npz")
    before = single.save(path).read_bytes()
    with pytest.raises(ace.InputError, match="exists and is different"):
        drawn.save(path)

    def fill_the_disk(*_, **__):
        raise OSError("no space left")

    with monkeypatch.context() as broken:
        broken.setattr(np, "save", fill_the_disk)
        with pytest.raises(OSError, match="no space"):
            drawn.save(path, overwrite=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
    assert ace.load(drawn.save(path, overwrite=True)).is_random
