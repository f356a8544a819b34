"""Stores the weights of an ONNX graph as float16. Inference still runs in float32."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

HALF_PRECISION_SUFFIX = ".half"
_MIN_ELEMENT_COUNT = 1024


def convert_weights_to_half_precision(path: Path) -> None:
    """Replace each large initializer by a float16 one and a Cast, which is folded at load time."""
    model = onnx.load(path)
    for initializer in model.graph.initializer:
        values = numpy_helper.to_array(initializer)
        if values.dtype == np.float32 and values.size >= _MIN_ELEMENT_COUNT:
            name = initializer.name
            half_name = name + HALF_PRECISION_SUFFIX
            initializer.CopyFrom(numpy_helper.from_array(values.astype(np.float16), half_name))
            cast = helper.make_node("Cast", [half_name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.save(model, path)
