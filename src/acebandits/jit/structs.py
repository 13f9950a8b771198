"""Objects that Python and compiled code share.

A `Struct` is a class with annotated fields. Compiled code gets a pointer to them, and can read them, assign
the numbers among them, and call the methods, with inheritance. Unlike Numba's own jitclass, this can be cached
on disk and costs no reference counting.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from types import FunctionType
from typing import Any, ClassVar, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from acebandits.jit.arrays import Array, Floats, Ints, Matrix
from acebandits.jit.compiler import kernel, reference, typed_by
from acebandits.jit.fingerprint import fingerprint

_WORD = ir.IntType(64)
_PLAIN_TYPES = {
    float: types.float64,
    int: types.int64,
    bool: types.boolean,
    Floats: types.float64[::1],
    Ints: types.int64[::1],
    Matrix: types.float64[:, ::1],
}


class StructType(types.Type):
    """Holds only a name, as Numba pickles types into its cache."""

    def __init__(self, tag: str) -> None:
        self.tag = tag
        super().__init__(tag)

    @property
    def layout(self) -> "_Layout":
        return _layouts[self.tag]


@dataclass
class _Layout:
    owner: type
    fields: dict[str, tuple[Any, int]]  # Each field's Numba type and first word.
    size: int
    methods: dict[str, Any] = field(default_factory=dict)


_layouts: dict[str, _Layout] = {}


def struct_type(owner: type, annotations: Mapping[str, Any]) -> StructType:
    """The type that has these fields and the methods and constants of `owner`."""
    fields, size = {}, 0
    for name, annotation in annotations.items():
        kind = numba_type(annotation)
        fields[name] = kind, size
        size += 1 + getattr(kind, "ndim", 0)
    tag = f"{owner.__name__}_{fingerprint(owner, str(fields))}"
    _layouts.setdefault(tag, _Layout(owner, fields, size))
    return StructType(tag)


@cache
def numba_type(annotation: Any) -> Any:
    if isinstance(annotation, types.Type):
        return annotation
    if annotation in _PLAIN_TYPES:
        return _PLAIN_TYPES[annotation]
    return struct_type(annotation, field_types(annotation))


@cache
def field_types(owner: Any) -> dict[str, Any]:
    return {name: hint for name, hint in get_type_hints(owner).items() if get_origin(hint) is not ClassVar}


class Struct:
    """Numbers start at 0. Arrays and structs are assigned from Python only, and shared, not copied."""

    def __init__(self, kind: StructType | None = None, /, **fields: Any) -> None:
        own_class: type = type(self)
        kind = kind or numba_type(own_class)
        words = np.zeros(kind.layout.size, dtype=np.int64)
        vars(self).update(_numba_type_=kind, words=words, _reals=words.view(float), address=words.ctypes.data)
        self.assign(**fields)

    def assign(self, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        kind, word = self._numba_type_.layout.fields[name]
        if type(kind) is types.Array:  # Numba's `isinstance` is slow.
            if value.dtype != kind.dtype.name or not value.flags.c_contiguous or value.ndim != kind.ndim:
                raise TypeError(f"{name} must be {kind}")
            self.words[word : word + 1 + kind.ndim] = value.ctypes.data, *value.shape
        elif type(kind) is StructType:
            self.words[word] = value.address
        else:
            (self._reals if kind is types.float64 else self.words)[word] = value
            return
        vars(self)[name] = value

    def __getattr__(self, name: str) -> Any:
        kind, word = self._numba_type_.layout.fields.get(name, (None, 0))
        if kind not in (types.float64, types.int64, types.boolean):
            raise AttributeError(name)
        value = (self._reals if kind is types.float64 else self.words)[word].item()
        return bool(value) if kind == types.boolean else value

    def view_of(self, name: str) -> Array:
        """A field as an array that shares its memory. A number has no dimensions."""
        kind, word = self._numba_type_.layout.fields[name]
        if isinstance(kind, types.Array):
            return np.asarray(getattr(self, name))
        return np.asarray(self.words[word : word + 1].view(kind.name)[:1].reshape(()))

    def native(self, method: str) -> Any:
        """The compiled form of a method, to be called with this struct and the method's arguments."""
        return _native(self._numba_type_, method)

    def call(self, method: str, *arguments: Any) -> Any:
        return self.native(method)(self, *arguments)

    def __int__(self) -> int:
        return self.address  # type: ignore[no-any-return]

    def entry(self, method: str) -> Any:
        """`native` with no check of types, which takes longer than a short method. Pass `address` first."""
        return next(iter(self.native(method).overloads.values())).entry_point

    def link(self, method: str) -> "Link":
        """A method of this struct, for other compiled code to `invoke`."""
        link = self.own_link(method)
        vars(link)["target"] = self
        return link

    def own_link(self, method: str) -> "Link":
        """A `link` to keep in this struct itself. It makes no cycle, which would hold large arrays for long."""
        return Link(code=_code_address(self.native(method)), this=self.address)


class GenericStruct(Struct):
    """It is compiled anew for each mix of the types of its `parts`, so calls to them are direct and can be inlined."""

    def __init__(self, parts: Mapping[str, Struct], /, **fields: Any) -> None:
        own_class: type = type(self)
        kind = generic_type(own_class, *((name, part._numba_type_) for name, part in parts.items()))
        super().__init__(kind, **parts, **fields)


@cache
def generic_type(owner: Any, *parts: tuple[str, Any]) -> StructType:
    """`owner`'s struct, with these types for some of its fields."""
    return struct_type(owner, field_types(owner) | dict(parts))


@cache
def _native(kind: StructType, method: str) -> Any:
    function = getattr(kind.layout.owner, method)
    # The types are those of the method's first definition, as a user's override need not repeat them.
    declared = next(vars(base)[method] for base in reversed(kind.layout.owner.__mro__) if method in vars(base))
    hints = get_type_hints(declared)
    parameters = list(inspect.signature(declared).parameters)[1:]
    return kernel(function, kind, *(numba_type(hints[name]) for name in parameters))


@cache
def _code_address(function: Any) -> Any:
    (result,) = function.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


class Link(Struct):
    """A call by pointer. The caller is then compiled once for all targets, and only the targets in use are."""

    code: int
    this: int


def invoke(link: Link, *arguments: Any) -> float:
    """Call the linked method. The arguments must have its exact types; it returns a float or nothing."""
    raise TypeError("only compiled code can invoke a link")


class _Method(types.BoundFunction):
    def __init__(self, function: Any, this: StructType) -> None:
        self.function, self.this, self.typing_key = function, this, function
        types.Opaque.__init__(self, f"{this}.{function}")

    @property
    def key(self) -> Any:
        return self.function, self.this

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return self.function.get_call_type(context, (self.this, *args), kws).as_method()

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, sig: Any) -> Any:
        return self.function.get_impl_key(sig)


@register_model(_Method)
@register_model(StructType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@unbox(StructType)
def _unbox(kind: Any, struct: Any, c: Any) -> Any:
    address = c.pyapi.number_long(struct)
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        layout = kind.layout
        if name in layout.fields:
            return layout.fields[name][0]
        member = getattr(layout.owner, name, None)
        if isinstance(member, FunctionType | property):
            if name not in layout.methods:
                layout.methods[name] = reference(getattr(member, "fget", member))
            if isinstance(member, property):
                return layout.methods[name].get_call_type(self.context, (kind,), {}).return_type
            return _Method(layout.methods[name], kind)
        return _PLAIN_TYPES.get(type(member))


def _word(builder: Any, struct: Any, word: int, holding: Any) -> Any:
    return builder.bitcast(builder.gep(struct, [_WORD(word)], inbounds=True), holding.as_pointer())


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, owner: StructType, struct: Any, name: str) -> Any:
    if name not in owner.layout.fields:
        constant = getattr(owner.layout.owner, name)
        if isinstance(constant, property):
            getter = owner.layout.methods[name]
            signature = getter.get_call_type(context.typing_context, (owner,), {})
            return context.get_function(getter, signature)(builder, [struct])
        return context.get_constant(_PLAIN_TYPES[type(constant)], constant)
    kind, word = owner.layout.fields[name]

    def fixed(offset: int, holding: Any) -> Any:
        # Compiled code never reassigns these, and saying so lets LLVM move the loads out of loops.
        value = builder.load(_word(builder, struct, word + offset, holding))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, StructType):
        return fixed(0, _WORD.as_pointer())
    if not isinstance(kind, types.Array):
        return context.unpack_value(builder, kind, _word(builder, struct, word, context.get_data_type(kind)))
    shape = [fixed(1 + axis, _WORD) for axis in range(kind.ndim)]
    size = _WORD(kind.dtype.bitwidth // 8)
    strides = [builder.mul(shape[1], size), size] if kind.ndim == 2 else [size]
    array = context.make_array(kind)(context, builder)
    data = fixed(0, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


def _copy_entries(field: Floats, entries: Floats) -> None:
    if len(entries) != len(field):
        raise ValueError("the lengths differ")
    for place in range(len(field)):
        field[place] = entries[place]


@lower_setattr_generic(StructType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, word = signature.args[0].layout.fields[name]
    if kind == _PLAIN_TYPES[Floats]:  # The entries are copied, as compiled code cannot keep an array alive.
        field = _get(context, builder, signature.args[0], arguments[0], name)
        context.compile_internal(builder, _copy_entries, types.none(kind, kind), [field, arguments[1]])
        return
    if isinstance(kind, types.Array | StructType):
        raise TypeError(f"compiled code cannot replace {name}; assign to {name}[:] instead")
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    context.pack_value(builder, kind, value, _word(builder, arguments[0], word, context.get_data_type(kind)))


typed_by(invoke, lambda *kinds: types.float64(*map(types.unliteral, kinds)))


@lower_builtin(invoke, types.VarArg(types.Any))
def _invoke(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    link, *rest = arguments
    convention = context.call_conv
    function = convention.get_function_type(types.float64, signature.args)
    code = builder.load(_word(builder, link, 0, function.as_pointer()))
    this = builder.load(_word(builder, link, 1, _WORD.as_pointer()))
    status, result = convention.call_function(builder, code, types.float64, signature.args, [this, *rest])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result
