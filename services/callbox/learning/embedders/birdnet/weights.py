"""Read the weights of the published TFLite file. Its checksum is fixed, so tensors are addressed by index."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import tflite
from jaxtyping import Float


@dataclass(frozen=True)
class Convolution:
    weights: Float[np.ndarray, "outputs inputs height width"]
    bias: Float[np.ndarray, "outputs"]


class Weights:
    def __init__(self, model: bytes) -> None:
        self._model = tflite.Model.GetRootAsModel(model, 0)
        self._graph = self._model.Subgraphs(0)

    def get_tensor(self, index: int) -> Float[np.ndarray, "..."]:
        tensor = self._graph.Tensors(index)
        values: np.ndarray = self._model.Buffers(tensor.Buffer()).DataAsNumpy().view("<f4")
        return values.reshape([tensor.Shape(axis) for axis in range(tensor.ShapeLength())])

    def iter_convolutions(self) -> Iterator[Convolution]:
        """Yield every convolution in execution order."""
        axes = {tflite.BuiltinOperator.CONV_2D: (0, 3, 1, 2), tflite.BuiltinOperator.DEPTHWISE_CONV_2D: (3, 0, 1, 2)}
        for operator in map(self._graph.Operators, range(self._graph.OperatorsLength())):
            kind = self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()
            if kind in axes:
                yield Convolution(
                    self.get_tensor(operator.Inputs(1)).transpose(axes[kind]), self.get_tensor(operator.Inputs(2))
                )
