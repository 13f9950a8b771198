"""Short temporary arrays of users' code, on the stack.

A formula such as `sums / (pulls + 1)` makes an array in every round. On the heap, its allocation and its atomic count
of references cost several times as much as the arithmetic.
"""

from functools import cache
from typing import Any

from numba.core import cgutils, types
from numba.core.compiler_machinery import register_pass
from numba.core.ir_utils import compute_cfg_from_blocks
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.extending import intrinsic

from acebandits.jit.fingerprint import is_ours

_MOST_ENTRIES = 128


@cache
def _heap_allocator() -> Any:
    """Numba's own. Its module is slow to import and needed only to compile, so this file imports it on use."""
    from numba.np import arrayobj

    return arrayobj._empty_nd_impl


@register_pass(mutates_CFG=True, analysis_only=False)
class StackLowering(NativeLowering):
    _name = "acebandits_stack_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lower


class _Lower(Lower):
    def lower_block(self, block: Any) -> None:
        from numba.np import arrayobj

        # Numba has no hook for this. It compiles under a lock, so no other thread meets the replacement.
        on_the_heap, before = _heap_allocator(), arrayobj._empty_nd_impl
        arrayobj._empty_nd_impl = self._allocate if self._may_use_the_stack(block) else on_the_heap
        try:
            super().lower_block(block)
        finally:
            arrayobj._empty_nd_impl = before

    def _may_use_the_stack(self, block: Any) -> bool:
        """No array may outlive the call, nor meet the one that a later turn of a loop makes in its place."""
        loops = compute_cfg_from_blocks(self.blocks).loops().values()
        is_in_a_loop = any(self.blocks[label] is block for loop in loops for label in loop.body)
        may_keep_one = any(map(_is_container, self.fndesc.argtypes)) or not _is_plain(self.fndesc.restype)
        return not (is_in_a_loop or may_keep_one)

    def _allocate(self, context: Any, builder: Any, kind: Any, shape: Any) -> Any:
        if builder is not self.builder or kind.ndim != 1:  # Other functions are compiled meanwhile.
            return _heap_allocator()(context, builder, kind, shape)
        array, entry = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        size = cgutils.intp_t(context.get_abi_sizeof(entry))
        with builder.if_else(builder.icmp_unsigned("<=", shape[0], cgutils.intp_t(_MOST_ENTRIES))) as (short, long):
            with short:
                data = cgutils.alloca_once(builder, entry, size=_MOST_ENTRIES)
                context.populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
            with long:
                array._setvalue(_heap_allocator()(context, builder, kind, shape)._getvalue())
        return array


def _is_plain(kind: Any) -> bool:
    """Whether a value of this type is nothing but numbers."""
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    return isinstance(kind, types.Number | types.Boolean | types.NoneType)


def _is_container(kind: Any) -> bool:
    """Whether a value of this type might be made to hold an array. Our structs copy the entries instead."""
    return not (_is_plain(kind) or isinstance(kind, types.Array) or is_ours(type(kind)))


@intrinsic
def temporary(typing_context: Any, length: Any, dtype: Any) -> Any:
    """`np.empty` for a length of 0 or more, which users' code can have on its stack."""
    vector = dtype.instance_type[::1]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        from numba.np import arrayobj

        return arrayobj._empty_nd_impl(context, builder, vector, arguments[:1])._getvalue()

    return vector(types.intp, dtype), generate
