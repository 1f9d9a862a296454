"""How loops are compiled. Each layer keeps its own in one file, since Numba's cache watches only that.

Loops run over whole slices from zero and avoid early exits, which is what lets LLVM vectorise them.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic


def jit(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no writable cache folder: compile in memory
        return numba.njit(**options)(function)


def _float_intrinsic(name: str) -> Any:
    """LLVM's own min or max: unlike Python's, a reduction over it is vectorised."""

    def typed(_context: Any, left: Any, right: Any) -> Any:
        def build(_target: Any, builder: Any, _signature: Any, values: Any) -> Any:
            kind = values[0].type
            function = builder.module.declare_intrinsic(name, [kind], ir.FunctionType(kind, [kind, kind]))
            return builder.call(function, values)

        return left(left, left), build

    return intrinsic(typed)


smaller, larger = _float_intrinsic("llvm.minnum"), _float_intrinsic("llvm.maxnum")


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
