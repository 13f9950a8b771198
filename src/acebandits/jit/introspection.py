"""The annotations and signatures of code that is not ours.

From Python 3.14 annotations are evaluated only when they are read, and may name what only type checkers import.
"""

import inspect
import sys
from functools import partial
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format, get_annotations

    _annotations = partial(get_annotations, format=Format.FORWARDREF)
    signature_of = partial(inspect.signature, annotation_format=Format.FORWARDREF)
else:
    _annotations, signature_of = inspect.get_annotations, inspect.signature


def is_extension_type(cls: type) -> bool:
    return bool(cls.__flags__ & 1 << 8)  # Py_TPFLAGS_IMMUTABLETYPE


def own_annotations(cls: type) -> dict[str, Any]:
    # The type of Cython's functions keeps a descriptor under `__annotations__`, which Python 3.14 refuses.
    return {} if is_extension_type(cls) else _annotations(cls)
