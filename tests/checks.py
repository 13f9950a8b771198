"""Assertions and data that several test files share."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

# Right code is this many standard errors out less than once in a million comparisons.
STANDARD_ERRORS = 5
# The least p-value that a test of a distribution accepts.
LEAST_P = 1e-6


def oracle(name):
    return json.loads((Path(__file__).parent / "oracle" / f"{name}.json").read_text(encoding="utf-8"))


def assert_agrees(estimate, truth, rounding=1e-9):
    """A simulated mean, or an array of them, is within Monte Carlo error of the truth."""
    excess = np.abs(estimate.mean - np.asarray(truth)) - STANDARD_ERRORS * estimate.se
    assert np.all(excess <= rounding), f"{estimate.mean} ± {estimate.se} against {truth}"


@contextmanager
def files_limited_to(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # A module that is first imported meanwhile would leave a truncated .pyc, which no later process could import.
    with mock.patch.object(sys, "dont_write_bytecode", True):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
