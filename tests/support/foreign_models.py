"""ONNX models as other tools write them."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def onnx_model(layers, activation, last=None, shift=0.0):
    """Writes model.onnx, for a batch of one: `layers` on the observation less `shift`."""
    steps = [("Sub", shift)]
    for weight, bias in layers:
        steps += [("MatMul", weight), ("Add", bias), (activation, None)]
    steps[-1] = (last or "Identity", None)
    nodes, constants = [], []
    for number, (kind, constant) in enumerate(steps):
        inputs = [f"x{number}"]
        if constant is not None:
            constants.append(numpy_helper.from_array(np.array(constant, "f"), f"c{number}"))
            inputs.append(f"c{number}")
        nodes.append(helper.make_node(kind, inputs, [f"x{number + 1}"]))
    ends = {"x0": len(layers[0][0]), f"x{len(steps)}": len(layers[-1][1])}
    given, made = (
        helper.make_tensor_value_info(k, TensorProto.FLOAT, [1, n]) for k, n in ends.items()
    )
    graph = helper.make_graph(nodes, "theirs", [given], [made], constants)
    versions = {"opset_imports": [helper.make_opsetid("", 13)], "ir_version": 7}
    onnx.save(helper.make_model(graph, **versions), "model.onnx")
    return Path("model.onnx")
