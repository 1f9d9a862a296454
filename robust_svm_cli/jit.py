"""How loops are compiled. Each layer keeps its own in one file, since the cache watches only that and this.

Every user waits for the compiler once, so loops allocate nothing and call no part of NumPy. Unsigned indices
and no early exits are what lets LLVM vectorise them.
"""

import inspect
import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

from robust_svm_cli.arrays import Floats
from robust_svm_cli.errors import InputError
from robust_svm_cli.jit_cache import CheckedCache

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}


def jit(function: Callable[..., Any]) -> Any:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise InputError("The solver must be compiled, but NUMBA_DISABLE_JIT is set. Unset that variable.")
    options: dict[str, Any] = _OPTIONS | {"nogil": True, "no_cfunc_wrapper": True}
    loop: Any = numba.njit(**options)(function)
    with suppress(RuntimeError, OSError):  # no writable folder, or no source: compile in every process
        loop._cache = CheckedCache(function, [Path(inspect.getfile(function)), Path(__file__)])
    return loop


def inner(function: Callable[..., Any]) -> Any:
    """For a function that only compiled code calls: it compiles sooner without a way in from Python."""
    return register_jitable(**_OPTIONS)(function)


def _prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the cache. Any index is safe."""

    def build(target: Any, builder: Any, _signature: Any, values: Any) -> None:
        data = target.make_array(array)(target, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(8).as_pointer())
        given = [address, *map(ir.IntType(32), (0, 3, 1))]  # for reading, keep it close, data
        signature = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature), given)

    return numba.void(array, index), build


prefetch: Any = intrinsic(_prefetch)


# Vectors written out. On a few hundred values, LLVM's own loops spend longer on their ends than on the rest.

LANES = 16


def aligned(shape: tuple[int, int], dtype: Any) -> Floats:
    """An empty array that begins on a line of the cache, where vectors load twice as fast."""
    memory = np.empty(shape[0] * shape[1] + LANES, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start - LANES].reshape(shape)


class _Lanes(numba.types.Type):
    """LANES floats. They take +, -, * and /, `smaller` and `larger`, with each other and with scalars."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _shuffled(builder: Any, vector: Any, places: Iterable[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(list(places)))


def _lanewise(emit: Callable[..., Any]) -> Any:
    """Code for `emit(builder, *values)`, with every value converted to the type of the result."""

    def build(target: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, converted = signature.return_type, []
        for value, own in zip(values, signature.args, strict=True):
            if not isinstance(own, _Lanes):
                value = target.cast(builder, value, own, getattr(kind, "dtype", kind))
                if isinstance(kind, _Lanes):
                    first = builder.insert_element(
                        target.get_value_type(kind)(None), value, ir.IntType(32)(0)
                    )
                    value = _shuffled(builder, first, [0] * LANES)
            converted.append(value)
        return emit(builder, *converted)

    return build


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: a if isinstance(a, _Lanes) else None)
    build = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("fast",)))
    for other in (_Lanes, numba.types.Number):
        lower_builtin(operation, _Lanes, other)(build)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{LANES}{kind.element.intrinsic_name}" if hasattr(kind, "element") else kind.intrinsic_name
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = builder.module.declare_intrinsic(f"llvm.{name}.{suffix}", (), signature)
        return builder.call(function, values, fastmath=("fast",))

    return emit


def _two_to(builder: Any, whole: Any) -> Any:
    """For whole numbers held in float32."""
    integers = ir.VectorType(ir.IntType(32), LANES)
    exponent = builder.add(builder.fptosi(whole, integers), integers([127] * LANES))
    return builder.bitcast(builder.shl(exponent, integers([23] * LANES)), whole.type)


def _where_less(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), yes, no)


# LLVM's own min and max: unlike Python's, they need no compiling, and a reduction over them is vectorised.
_MIN, _MAX = _llvm("minnum"), _llvm("maxnum")
smaller: Any = intrinsic(lambda _, a, b: (a(a, b), _lanewise(_MIN)))
larger: Any = intrinsic(lambda _, a, b: (a(a, b), _lanewise(_MAX)))
rounded: Any = intrinsic(lambda _, a: (a(a), _lanewise(_llvm("rint"))))
two_to: Any = intrinsic(lambda _, a: (a(a), _lanewise(_two_to)))
where_less: Any = intrinsic(lambda _, a, b, yes, no: (a(a, b, yes, no), _lanewise(_where_less)))


def _filled(_context: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, at the precision of the array `like`."""
    kind, build = _Lanes(like.dtype), _lanewise(lambda _, value: value)
    return kind(like, value), lambda target, builder, _, given: build(target, builder, kind(value), given[1:])


def _least(_context: Any, lanes: Any) -> Any:
    def build(_target: Any, builder: Any, _signature: Any, values: Any) -> Any:
        (vector,) = values
        for apart in (8, 4, 2, 1):
            vector = _MIN(builder, vector, _shuffled(builder, vector, (k ^ apart for k in range(LANES))))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), build


def _address(target: Any, builder: Any, signature: Any, values: Any, lanes: int) -> Any:
    """Under NUMBA_BOUNDSCHECK, the first `lanes` values there must lie within the array."""
    kind, place = signature.args[0], values[1]
    array = target.make_array(kind)(target, builder, values[0])
    for lane in (0, lanes - 1) if target.enable_boundscheck else ():
        cgutils.do_boundscheck(target, builder, builder.add(place, place.type(lane)), array.nitems)
    data = builder.gep(array.data, [place])
    return builder.bitcast(data, target.get_value_type(_Lanes(kind.dtype)).as_pointer())


def _load(_context: Any, array: Any, place: Any) -> Any:
    """The values from `place` on, in the memory of a contiguous array, which must go on for all of them."""

    def build(target: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = target.get_value_type(signature.return_type)
        return builder.load(_address(target, builder, signature, values, 1), align=4, typ=kind)

    return _Lanes(array.dtype)(array, numba.intp), build


def _store(_context: Any, array: Any, place: Any, lanes: Any) -> Any:
    def build(target: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(target, builder, signature, values, LANES), align=4)

    return numba.void(array, numba.intp, lanes), build


filled: Any = intrinsic(_filled)
least: Any = intrinsic(_least)
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
