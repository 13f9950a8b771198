"""Compiled code on disk: one file for each kernel, named for all that the code depends on, with a checksum."""

import hashlib
import logging
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite.binding
import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 32


class DiskCache(FunctionCache):
    """Numba chooses the folder. Its own files would not do: it runs them unchecked, and they share an index, in
    which two processes or two kinds of processor can mix up their entries.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled code, or None if it is missing, damaged or recursive."""
        path = self._path(signature, context.codegen())
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        # A recursive call is linked only by compiling. Loaded from disk, it would abort the process.
        if checksum != _checksum(path, code) or b".numba.unresolved$" in code:
            return None
        # Numba would first import all that it needs for compiling, and compile its runtime: a third of a small job's
        # time. Only code that allocates, as users' may, names the runtime's functions.
        if b"NRT_" in code:
            rtsys.initialize(context)
        return self._impl.rebuild(context, pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        (name, kind, (machine_code, _)), *rest = self._impl.reduce(compiled)
        code = dumps(((name, kind, (machine_code, _entry_points(compiled.fndesc))), *rest))
        path = self._path(signature, compiled.codegen)
        draft = path.with_suffix(f".{uuid4().hex}.tmp")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_checksum(path, code) + code)
            draft.replace(path)
        except OSError as error:
            _warn_once(path.parent, error.strerror)
            with suppress(OSError):
                draft.unlink()

    def _path(self, signature: Any, codegen: Any) -> Path:
        # The base name holds the function's fingerprint and Python's version; the magic tuple, the processor.
        identity = self._impl.filename_base, signature, codegen.magic_tuple(), numba.__version__, llvmlite.__version__
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
        return Path(self.cache_path, f"{self._py_func.__code__.co_name}-{digest}.nbc")


def _entry_points(function: Any) -> bytes:
    """Bitcode that only names a kernel's entry points, which is all that loading it needs.

    Numba would keep the whole, to link into callers. But kernels are called by address, and parsing it is slow.
    """
    names = function.llvm_func_name, function.llvm_cpython_wrapper_name
    stubs = "\n".join(f'define void @"{name}"() {{ unreachable }}' for name in names)
    return bytes(llvmlite.binding.parse_assembly(stubs).as_bitcode())


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


@cache
def _warn_once(folder: Path, reason: str) -> None:
    logging.getLogger("acebandits").warning(
        f"Compiled code cannot be kept in {folder} ({reason}). To compile only once, set NUMBA_CACHE_DIR to a "
        "writable folder."
    )
