"""A policy as an ONNX model: raw observations in, the environment's own actions out."""

import json
from collections.abc import Sequence
from importlib import metadata

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from engine.data.frames import STACK, from_pixels
from engine.data.relations import NEAR
from engine.data.spaces import Spaces
from engine.data.transitions import Array
from engine.errors import RunError
from engine.policy.frozen import Policy

OPSET, IR_VERSION = 13, 7  # old enough for the runtimes on embedded boards
TOLERANCE = 1e-4  # of a network's output


class _Chain:
    """Nodes that each take the one before, and constants."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(
        self, operator: str, *constants: object, of: Sequence[str] = (), **attributes: object
    ) -> str:
        """Returns the node's name. `of` names its inputs, in place of the node before."""
        name = f"{operator}_{len(self.nodes)}"
        inputs = [*of] or [self.nodes[-1].output[0] if self.nodes else "observation"]
        for constant in map(np.asarray, constants):
            inputs.append(f"{name}_{len(inputs)}")
            kind = np.float32 if constant.dtype.kind == "f" else np.int64
            self.constants.append(numpy_helper.from_array(constant.astype(kind), inputs[-1]))
        self.nodes.append(helper.make_node(operator, inputs, [name], name, None, **attributes))  # type: ignore[arg-type]
        return name


def input_shape(spaces: Spaces) -> list[int]:
    return [STACK, *spaces.frame] if spaces.frame else [spaces.observation_size]


def checks(spaces: Spaces) -> int:
    """How many observations an export is tried on."""
    return 50 if spaces.frame else 1000


def to_onnx(policy: Policy, task: str) -> bytes:
    """The model, once onnxruntime has been seen to act on it as the policy does."""
    spaces, chain = policy.spaces, _chain(policy)
    chain.nodes[-1].output[0] = "action"
    describe = helper.make_tensor_value_info
    observation = describe("observation", TensorProto.FLOAT, ["batch", *input_shape(spaces)])
    if spaces.discrete:
        action = describe("action", TensorProto.INT64, ["batch"])
    else:
        action = describe("action", TensorProto.FLOAT, ["batch", spaces.action_size])
    model = helper.make_model(
        helper.make_graph(chain.nodes, "policy", [observation], [action], chain.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="gairl",
        producer_version=metadata.version("gairl"),
    )
    names = json.dumps(spaces.observation_names)
    helper.set_model_props(model, {"task": task, "observation_names": names})
    onnx.checker.check_model(model, full_check=True)
    content = model.SerializeToString()
    _check(content, policy)
    return content


def _chain(policy: Policy) -> _Chain:
    chain, normaliser, spaces = _Chain(), policy.normaliser, policy.spaces
    chain.add("Sub", normaliser.mean)
    scaled = chain.add("Div", normaliser.std)
    if spaces.frame:
        chain.add("Transpose", perm=[0, 1, 4, 2, 3])
        chain.add("Reshape", [0, -1, *spaces.frame[:2]])
        for convolution in policy.encoder:
            strides = [convolution.stride] * 2
            chain.add("Conv", convolution.weight, convolution.bias, strides=strides)
            chain.add("Relu")
        chain.add("Flatten")
    else:
        if normaliser.relations:
            chain.add("Concat", of=[scaled, _relation_inputs(chain, policy)], axis=1)
        chain.add("Clip", -normaliser.LIMIT, normaliser.LIMIT)
    for layer, (weight, bias) in enumerate(zip(policy.weights, policy.biases, strict=True)):
        if layer:
            chain.add(policy.activation.capitalize())
        chain.add("Gemm", weight, bias)
    if policy.squash:
        chain.add("Tanh")
    if spaces.discrete:
        chain.add("ArgMax", axis=1, keepdims=0)
        chain.add("Add", int(spaces.low[0]))
    else:
        centre, half_width = spaces.action_scaling
        chain.add("Mul", half_width)
        chain.add("Add", centre)
        chain.add("Max", spaces.low)
        chain.add("Min", spaces.high)
    return chain


def _relation_inputs(chain: _Chain, policy: Policy) -> str:
    """`Relations.inputs`, as nodes."""
    relations, size = policy.normaliser.relations, policy.spaces.observation_size
    padded = chain.add("Pad", [0, 0, 0, 1], of=["observation"])
    points = [chain.add("Gather", x % (size + 1), of=[padded], axis=1) for x in relations.columns]
    chain.add("Sub", of=points)
    offsets = chain.add("Div", relations.usual)
    chain.add("ReduceL2", axes=[1])
    softened = chain.add("Add", NEAR)
    parts = [offsets, chain.add("Div", of=[offsets, softened]), chain.add("Log", of=[softened])]
    chain.add("Concat", of=parts, axis=1)
    return chain.add("Flatten")


def _check(content: bytes, policy: Policy) -> None:
    spaces, normaliser, rng = policy.spaces, policy.normaliser, np.random.default_rng(0)
    # From the middle of what it has seen to beyond where observations are clipped.
    spread = np.geomspace(0.1, normaliser.LIMIT, count := checks(spaces))
    deviations = (spread * rng.normal(size=(count, *input_shape(spaces))).T).T
    given = observations = (normaliser.mean + normaliser.std * deviations).astype(np.float32)
    if spaces.frame:
        images = given.clip(0, 255).astype(np.uint8)
        given, observations = images.astype(np.float32), from_pixels(images)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    actions: Array = np.asarray(session.run(["action"], {"observation": given})[0])
    if spaces.discrete:  # Rounding may break a tie the other way.
        outputs = policy.outputs(observations)
        found, expected = outputs[np.arange(count), spaces.samples(actions)], outputs.max(axis=1)
    else:
        found, expected = spaces.samples(actions), spaces.samples(policy.act(observations))
    if not np.allclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE):
        raise RunError(
            f"onnxruntime disagrees with the policy by {np.abs(found - expected).max():.2g}, "
            "so nothing was exported."
        )
