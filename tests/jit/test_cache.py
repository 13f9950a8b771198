"""Compiled code on disk is checked before it runs, and the lack of it is never an error."""

import errno
from pathlib import Path

import numba
import pytest
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target

from acebandits.jit.compiler import kernel
from acebandits.maths.special import normal_cdf, normal_isf


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def found_on_disk():
    """Get a kernel as a new process would."""
    function = kernel.__wrapped__(normal_cdf, numba.float64)
    assert function(0.0) == 0.5
    return bool(function.stats.cache_hits)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda code: code[: len(code) // 2], lambda code: code[:1024] + bytes(1024) + code[2048:]],
    ids=["empty", "truncated", "zeroed"],
)
def test_a_damaged_file_is_compiled_again(folder, damage):
    assert not found_on_disk()
    (file,) = folder.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert not found_on_disk()
    assert found_on_disk()


def test_a_full_disk_costs_only_time(folder, monkeypatch, caplog):
    def fail(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert not found_on_disk()
    assert "NUMBA_CACHE_DIR" in caplog.text
    assert not list(folder.glob("*/*"))


def test_each_kind_of_processor_has_its_own_file(folder, monkeypatch):
    assert not found_on_disk()
    (ours,) = folder.glob("*/*")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(type(cpu_target.target_context.codegen()), "magic_tuple", lambda _: ("another", "processor"))
        assert not found_on_disk()
    assert found_on_disk()
    (theirs,) = set(folder.glob("*/*")) - {ours}
    theirs.replace(ours)
    assert not found_on_disk()


def test_only_a_kernel_becomes_machine_code(folder, monkeypatch):
    loaded, load = [], JITCodeLibrary._finalize_specific
    monkeypatch.setattr(JITCodeLibrary, "_finalize_specific", lambda self: loaded.append(self.name) or load(self))
    assert kernel.__wrapped__(normal_isf, numba.float64)(0.025) == pytest.approx(1.959964)
    assert [name[:10] for name in loaded if name.startswith("normal_")] == ["normal_isf"]


def factorial(n):
    return 1.0 if n <= 1 else n * factorial_below(n)


def factorial_below(n):
    return factorial(n - 1)


def test_code_with_a_recursive_helper_is_compiled_again(folder):
    """In a new process, LLVM would abort on loading it."""
    for _ in range(2):
        compiled = kernel.__wrapped__(lambda n: factorial(n) + 1, numba.float64)
        assert (compiled(4.0), dict(compiled.stats.cache_hits)) == (25, {})
