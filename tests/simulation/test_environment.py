import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import acebandits as ace

BANDIT = ace.Bandit([0.3, ace.Gaussian(2, 3), ace.Beta(2, 6, 1, 5), ace.Discrete([1, 5], [3, 1])])


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes():
    check_env(ace.gymnasium_env(BANDIT))


@pytest.mark.parametrize("action", range(len(BANDIT)))
def test_rewards_follow_the_arm_until_the_horizon(action):
    arm, environment = BANDIT.arms[action], ace.gymnasium_env(BANDIT, horizon=4000)
    environment.reset(seed=1)
    _, rewards, ended, truncated, infos = zip(*(environment.step(action) for _ in range(4000)), strict=True)
    assert abs(np.mean(rewards) - arm.mean) < 5 * (arm.variance / 4000) ** 0.5
    assert np.var(rewards) == pytest.approx(arm.variance, rel=0.15)
    assert (any(ended), truncated.index(True), infos[0]) == (False, 3999, {"gap": BANDIT.gaps[action]})


@pytest.mark.parametrize("action", [-1, 4, 0.5])
def test_an_arm_that_does_not_exist(action):
    with pytest.raises(ace.InputError, match="from 0 to 3"):
        ace.gymnasium_env(BANDIT).step(action)


@pytest.mark.parametrize(("pip", "command"), [(True, "-m pip install"), (None, "uv pip install --python .*")])
def test_a_missing_extra_names_its_install_command(monkeypatch, pip, command):
    monkeypatch.setattr("acebandits.errors.find_spec", {"pip": pip}.get)
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(ace.InputError, match=rf"{command} 'acebandits\[gymnasium\]'"):
        ace.gymnasium_env([0.5])
