"""Build an ONNX graph from nested Python expressions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# The name of a tensor in the graph.
Tensor = str
# Lists are shapes, axes and indices; arrays and floats are weights.
Operand = Tensor | np.ndarray | float | list[int]
Shape = Sequence[int | str]

_OPSET = 18
_IR_VERSION = 9


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *operands: Operand, output: Tensor | None = None, **attributes: Any) -> Tensor:
        """Add an `operator` node and return the name of its output."""
        output = output or f"{operator}_{len(self._nodes)}"
        inputs = [operand if isinstance(operand, str) else self._add_constant(operand) for operand in operands]
        self._nodes.append(helper.make_node(operator, inputs, [output], name=output, **attributes))
        return output

    def build_model(
        self, *, inputs: dict[Tensor, Shape], outputs: dict[Tensor, Shape], description: str
    ) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes, "callbox", _declare_tensors(inputs), _declare_tensors(outputs), self._constants
        )
        return helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="callbox",
            doc_string=description,
        )

    def _add_constant(self, values: np.ndarray | float | list[int]) -> Tensor:
        name = f"constant_{len(self._constants)}"
        array = np.asarray(values, np.int64 if isinstance(values, list) else np.float32)
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def _declare_tensors(shapes: dict[Tensor, Shape]) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in shapes.items()]
