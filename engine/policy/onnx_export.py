"""A policy as an ONNX model: raw observations in, the environment's own actions out."""

import json
from collections.abc import Sequence
from importlib import metadata
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from engine.data.frames import STACK, from_pixels
from engine.data.parts import Levers, Part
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
        inputs = [*of] or [self.nodes[-1].output[0]]
        for constant in map(np.asarray, constants):
            inputs.append(f"{name}_{len(inputs)}")
            kind = np.float32 if constant.dtype.kind == "f" else np.int64
            self.constants.append(numpy_helper.from_array(constant.astype(kind), inputs[-1]))
        self.nodes.append(helper.make_node(operator, inputs, [name], name, None, **attributes))  # type: ignore[arg-type]
        return name


class Port(NamedTuple):
    """An input or the output of a model. Its shape follows the axis of the batch."""

    name: str
    dtype: str
    shape: list[int]

    def __str__(self) -> str:
        return f"{self.name} {self.dtype} [{', '.join(map(str, ['batch', *self.shape]))}]"

    def value_info(self) -> onnx.ValueInfoProto:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        return helper.make_tensor_value_info(self.name, kind, ["batch", *self.shape])


def input_shape(spaces: Spaces) -> list[int]:
    return [STACK, *spaces.frame] if spaces.frame else [spaces.observation_size]


def _takes_parts(spaces: Spaces) -> bool:
    """Whether the model has an input for each part of an observation, and not one flat row.

    It has where a caller could not make that row by flattening Boxes and Discretes.
    """
    return bool(spaces.unseen) or any(
        len(part.shape) > 2 or (part.counts and part.shape) or part.binary for part in spaces.parts
    )


def inputs(spaces: Spaces) -> list[Port]:
    if not _takes_parts(spaces):
        return [Port("observation", "float32", input_shape(spaces))]
    names = [".".join(map(str, ["observation", *part.path])) for part in spaces.parts]
    return [Port(name, x.dtype, x.shape) for name, x in zip(names, spaces.parts, strict=True)]


def output(spaces: Spaces) -> Port:
    if spaces.levers:
        return Port("action", spaces.levers.dtype, spaces.levers.shape)
    if spaces.discrete:
        return Port("action", "int64", [])
    return Port("action", "float32", [spaces.action_size])


def signature(spaces: Spaces) -> str:
    return f"{', '.join(map(str, inputs(spaces)))} -> {output(spaces)}"


def checks(spaces: Spaces) -> int:
    """How many observations an export is tried on."""
    return 50 if spaces.frame else 1000


def to_onnx(policy: Policy, task: str) -> bytes:
    """The model, once onnxruntime has been seen to act on it as the policy does."""
    spaces, chain = policy.spaces, _chain(policy)
    chain.nodes[-1].output[0] = "action"
    given, action = [port.value_info() for port in inputs(spaces)], output(spaces).value_info()
    model = helper.make_model(
        helper.make_graph(chain.nodes, "policy", given, [action], chain.constants),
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
    flat = _flattened(chain, spaces) if _takes_parts(spaces) else "observation"
    chain.add("Sub", normaliser.mean, of=[flat])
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
            chain.add("Concat", of=[scaled, _relation_inputs(chain, policy, flat)], axis=1)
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
    if spaces.levers:
        _positions(chain, spaces.levers)
    return chain


def _flattened(chain: _Chain, spaces: Spaces) -> str:
    """`flat_row`, as nodes."""
    rows = []
    for port, part in zip(inputs(spaces), spaces.parts, strict=True):
        chain.add("Cast", of=[port.name], to=TensorProto.FLOAT)
        row = chain.add("Reshape", [-1, part.size])
        if part.counts:
            numbers, choices = part.one_hot
            chain.add("Gather", numbers, axis=1)
            chain.add("Equal", choices.astype(np.float32))
            row = chain.add("Cast", to=TensorProto.FLOAT)
        rows.append(row)
    return chain.add("Concat", of=rows, axis=1)


def _positions(chain: _Chain, levers: Levers) -> None:
    """`Levers.native`, as nodes."""
    if levers.combined:
        chosen = chain.nodes[-1].output[0]
        table = numpy_helper.from_array(levers.table.astype(np.int64))
        chain.nodes.append(helper.make_node("Constant", [], ["combinations"], value=table))
        chain.add("Gather", of=["combinations", chosen])
    else:
        least, greatest = levers.bounds
        chain.add("Round")
        chain.add("Max", least)
        chain.add("Min", greatest)
    chain.add("Reshape", [-1, *levers.shape])
    chain.add("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(levers.dtype)))


def _relation_inputs(chain: _Chain, policy: Policy, flat: str) -> str:
    """`Relations.inputs`, as nodes."""
    relations, size = policy.normaliser.relations, policy.spaces.observation_size
    padded = chain.add("Pad", [0, 0, 0, 1], of=[flat])
    points = [chain.add("Gather", x % (size + 1), of=[padded], axis=1) for x in relations.columns]
    chain.add("Sub", of=points)
    offsets = chain.add("Div", relations.usual)
    chain.add("ReduceL2", axes=[1])
    softened = chain.add("Add", NEAR)
    parts = [offsets, chain.add("Div", of=[offsets, softened]), chain.add("Log", of=[softened])]
    chain.add("Concat", of=parts, axis=1)
    return chain.add("Flatten")


def _check(content: bytes, policy: Policy) -> None:
    spaces, (given, observations) = policy.spaces, _trial_observations(policy)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    fed = {port.name: values for port, values in zip(inputs(spaces), given, strict=True)}
    actions: Array = np.asarray(session.run(["action"], fed)[0])
    if spaces.levers:
        actions = spaces.levers.actions(actions.reshape(len(actions), -1))
    outputs, samples = policy.outputs(observations), spaces.samples(actions)
    if spaces.discrete:  # Rounding may break a tie the other way.
        found, expected = outputs[np.arange(len(outputs)), samples], outputs.max(axis=1)
    elif spaces.levers:  # Likewise between two positions, so how far off each is must agree.
        nearest = spaces.samples(policy.act(observations))
        found, expected = abs(samples - outputs), abs(nearest - outputs)
    else:
        found, expected = samples, spaces.samples(policy.act(observations))
    if not np.allclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE):
        raise RunError(
            f"onnxruntime disagrees with the policy by {np.abs(found - expected).max():.2g}, "
            "so nothing was exported."
        )


def _trial_observations(policy: Policy) -> tuple[list[Array], Array]:
    """Random observations: as the model's inputs, and as the policy takes them."""
    spaces, normaliser, rng = policy.spaces, policy.normaliser, np.random.default_rng(0)
    # From the middle of what it has seen to beyond where observations are clipped.
    spread = np.geomspace(0.1, normaliser.LIMIT, count := checks(spaces))
    deviations = (spread * rng.normal(size=(count, *input_shape(spaces))).T).T
    rows = (normaliser.mean + normaliser.std * deviations).astype(np.float32)
    if spaces.frame:
        images = rows.clip(0, 255).astype(np.uint8)
        return [images.astype(np.float32)], from_pixels(images)
    if not _takes_parts(spaces):
        return [rows], rows
    columns = np.split(rows, np.cumsum([part.flat_size for part in spaces.parts])[:-1], axis=1)
    given = [_values(part, own, rng) for part, own in zip(spaces.parts, columns, strict=True)]
    flat = [part.rows(values) for part, values in zip(spaces.parts, given, strict=True)]
    return given, np.hstack(flat, dtype=np.float32)


def _values(part: Part, columns: Array, rng: np.random.Generator) -> Array:
    """Values that the part can have, near these flat columns."""
    if part.starts and part.counts:
        columns = part.starts + rng.integers(part.counts, size=(len(columns), part.size))
    elif np.dtype(part.dtype).kind == "u":
        columns = abs(columns)
    return columns.astype(part.dtype).reshape(-1, *part.shape)
