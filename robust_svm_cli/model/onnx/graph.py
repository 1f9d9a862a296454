"""Writing an ONNX graph as arithmetic on tensors. All numbers are doubles, as in `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partialmethod
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from robust_svm_cli.errors import InputError

DOUBLE, FLOAT, INTEGER, STRING = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64, TensorProto.STRING
ML_DOMAIN = "ai.onnx.ml"
ROWS = "rows"
# Protocol Buffers end at 2 GiB.
MAX_BYTES = 2_000_000_000
_OPSETS, _IR_VERSION = {"": 18, ML_DOMAIN: 3}, 8
_OUTPUT_NAMES = ("prediction", "scores", "probabilities")


@dataclass(frozen=True)
class Tensor:
    graph: Graph
    name: str

    def op(self, kind: str, *others: Any, **attributes: Any) -> Tensor:
        """This tensor is the operator's first input. The others may be constants."""
        return self.graph.node(kind, [self, *others], **attributes)

    __add__, __sub__ = partialmethod(op, "Add"), partialmethod(op, "Sub")
    __mul__, __truediv__ = partialmethod(op, "Mul"), partialmethod(op, "Div")
    __and__, __or__, __invert__ = partialmethod(op, "And"), partialmethod(op, "Or"), partialmethod(op, "Not")
    __gt__, __ge__ = partialmethod(op, "Greater"), partialmethod(op, "GreaterOrEqual")
    __le__, __matmul__ = partialmethod(op, "LessOrEqual"), partialmethod(op, "MatMul")
    equals, where = partialmethod(op, "Equal"), partialmethod(op, "Where")

    def columns(self, positions: Any) -> Tensor:
        return self.op("Gather", np.asarray(positions, np.int64), axis=1)

    def as_column(self) -> Tensor:
        return self.op("Unsqueeze", [1])

    def cast(self, kind: int = DOUBLE) -> Tensor:
        return self.op("Cast", to=kind)

    def clip(self, low: Any, high: Any) -> Tensor:
        return self.op("Max", low).op("Min", high)

    def sum(self, axis: int, keep: bool = False) -> Tensor:
        return self.op("ReduceSum", [axis], keepdims=int(keep))

    def any(self) -> Tensor:
        """For each row, whether any column is true."""
        return self.cast().sum(1) > 0.0


class Graph:
    def __init__(self) -> None:
        self.inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._outputs: list[Any] = []
        self._numbers, self._bytes = count(), 0
        self._taken = set(_OUTPUT_NAMES)

    def input(self, name: str, kind: int, *widths: int) -> Tensor:
        while name in self._taken:
            name += " (input)"
        self._taken.add(name)
        self.inputs.append(helper.make_tensor_value_info(name, kind, [ROWS, *widths]))
        return Tensor(self, name)

    def output(self, name: str, tensor: Tensor, kind: int, *widths: int) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, [ROWS, *widths]))

    def node(self, kind: str, inputs: Sequence[Any], **attributes: Any) -> Tensor:
        names = [(each if isinstance(each, Tensor) else self.constant(each)).name for each in inputs]
        result = self._fresh()
        self._nodes.append(helper.make_node(kind, names, [result.name], **attributes))
        return result

    def constant(self, value: Any) -> Tensor:
        array, result = np.asarray(value), self._fresh()
        self.check_room(array.nbytes)
        self._bytes += array.nbytes
        self._constants.append(numpy_helper.from_array(array, result.name))
        return result

    def check_room(self, size: int) -> None:
        if self._bytes + size > MAX_BYTES:
            raise InputError(
                f"As ONNX, whose matrices are dense, this model passes the limit of {MAX_BYTES / 1e9:g} GB. "
                "Fit it with --kernel linear, or --landmarks 500."
            )

    def join(self, parts: Sequence[Tensor]) -> Tensor:
        return self.node("Concat", parts, axis=1)

    def finished(self, version: str, facts: dict[str, str]) -> ModelProto:
        graph = helper.make_graph(self._nodes, "robust-svm", self.inputs, self._outputs, self._constants)
        domains = {node.domain for node in self._nodes}
        model = helper.make_model(
            graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items() if opset[0] in domains],
            producer_name="robust-svm",
            producer_version=version,
        )
        helper.set_model_props(model, facts)
        return model

    def _fresh(self) -> Tensor:
        # Columns' names are stripped, so none begins with a space.
        return Tensor(self, f" {next(self._numbers)}")


def described(values: Sequence[Any]) -> dict[str, str]:
    """Such as {"scores": "double[rows, 3]"}."""
    kinds = {}
    for value in values:
        tensor = value.type.tensor_type
        shape = ", ".join(str(size.dim_param or size.dim_value) for size in tensor.shape.dim)
        kinds[value.name] = f"{TensorProto.DataType.Name(tensor.elem_type).lower()}[{shape}]"
    return kinds
