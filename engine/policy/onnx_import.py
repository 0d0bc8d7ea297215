"""Reads a policy from an ONNX model, whether gairl exported it or anything else did.

Where the graph is a plain network, its weights are taken, and checked against what onnxruntime
makes of the graph. Any other can only be asked for actions. A graph is arithmetic, and holds no
code: onnxruntime is given no library of operators, and no file beside the model's own weights.
"""

import copy
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from engine.data.frames import from_pixels, pixels
from engine.data.relations import ORIGIN, Relations
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Array
from engine.errors import InputError, RunError
from engine.policy.frozen import Convolution, Policy
from engine.policy.importing import Layers, check_sizes, policy_from_layers, usual_noise
from engine.policy.onnx_export import input_shape, to_onnx

TRIALS, TOLERANCE = 64, 1e-3  # observations on which weights are checked, and in half-ranges
# A graph that is not laid out as expected fails in one of these ways.
_UNEXPECTED = (InputError, RunError, LookupError, ValueError, TypeError)
_RESHAPING = ("Cast", "Flatten", "Reshape", "Identity", "Squeeze", "Unsqueeze")
# Scaling, then linear layers with one kind of activation between them, then no further layer.
_LINEAR = r"(?:Gemm|MatMul) (?:Add )?"
_PLAIN = (
    rf"(?:(?:Add|Sub|Mul|Div|Clip) )*(?:(?:{_LINEAR}Tanh )*|(?:{_LINEAR}Relu )*){_LINEAR}"
    r"(?:(?!Gemm|MatMul)\w+ )*"
)
_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


@dataclass(frozen=True)
class OnnxPolicy(Policy):
    """Acts as a model does, by asking onnxruntime. It has no weights of its own."""

    content: bytes = field(default=b"", repr=False)
    output: str = ""
    unit_actions: bool = False  # whether the model puts the actions' bounds at -1 and +1

    @cached_property
    def _session(self) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        return onnxruntime.InferenceSession(self.content, options, ["CPUExecutionProvider"])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def outputs(self, observations: Array) -> Array:
        spaces = self.spaces
        rows = pixels(observations) if spaces.frame else observations
        found = np.array([self._ask(row) for row in rows])
        if not np.isfinite(found).all():
            raise InputError("The model gave NaN or an infinity for an action.")
        if spaces.discrete and found.shape[1] == 1:
            chosen = spaces.samples(found) == np.arange(spaces.action_size)
            if not chosen.any(axis=1).all():
                raise InputError("The model gave an action that this task does not have.")
            return chosen.astype(np.float32)
        check_sizes(spaces.raw_size, found.shape[1], spaces)
        as_is = spaces.discrete or self.unit_actions
        return (found if as_is else spaces.samples(found)).astype(np.float32)

    def _ask(self, row: Array) -> Array:
        """One at a time, since many models are exported for a batch of one, or for none."""
        try:
            (wanted,) = self._session.get_inputs()
            given = row.astype(_INPUT_TYPES.get(wanted.type, np.float32))
            given = given[None] if len(wanted.shape) != row.ndim else given
            return np.ravel(self._session.run([self.output], {wanted.name: given})[0])
        except Exception as error:  # onnxruntime's errors share no base class.
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"onnxruntime could not run the model: {cause}") from error


def read_onnx(path: Path, spaces: Spaces) -> tuple[Policy, str | None]:
    """The policy, an `OnnxPolicy` if its weights cannot be taken, and the task that it names."""
    try:
        model = onnx.load(path, "protobuf")  # It refuses weights from outside the model's folder.
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"It is not an ONNX model, or is damaged ({cause}).") from error
    graph, own = _Graph(model.graph), model.producer_name == "gairl"
    task = next((x.value for x in model.metadata_props if own and x.key == "task"), None)
    with suppress(*_UNEXPECTED):
        if own and _same_model(policy := _own_policy(graph, spaces), model):
            return policy, task
    graph.check_input(spaces)
    blank = replace(Policy.random(spaces), log_std=usual_noise(spaces))
    asked = OnnxPolicy(
        **vars(blank),
        content=model.SerializeToString(),
        output=graph.output,
        unit_actions=graph.ends_in_tanh and spaces.bounded,
    )
    trials = _trial_observations(spaces)
    asked.outputs(trials[:1])
    with suppress(*_UNEXPECTED):
        if _agree(policy := _plain_policy(graph, spaces), asked, trials):
            return policy, task
    return asked, task


class _Graph:
    """The nodes that the action depends on, in order, and their constants."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._constants = {each.name: each for each in graph.initializer}
        self.inputs = [each for each in graph.input if each.name not in self._constants]
        names = [each.name for each in graph.output]
        if not names:
            raise InputError("It has no output.")
        self.output = next((x for x in names if x.lower() in ("action", "actions")), names[0])
        self.nodes: list[onnx.NodeProto] = []
        needed = {self.output}
        for node in reversed(graph.node):
            if node.op_type == "Constant" and node.attribute and node.attribute[0].name == "value":
                self._constants[node.output[0]] = node.attribute[0].t
            elif needed & set(node.output) and node.op_type != "Shape":
                needed |= set(node.input)
                self.nodes.insert(0, node)

    def check_input(self, spaces: Spaces) -> None:
        if len(self.inputs) != 1:
            raise InputError(
                f"It has {len(self.inputs)} inputs. A policy takes one flat observation, "
                "and has no memory."
            )
        shape = [each.dim_value for each in self.inputs[0].type.tensor_type.shape.dim]
        wanted = input_shape(spaces)
        if any(a and a != b for a, b in zip(shape[::-1], wanted[::-1], strict=False)):
            shown = shape[1:] or shape
            raise InputError(f"It observes shape {shown}, and this task gives {wanted}.")

    def since(self, place: int) -> "_Graph":
        rest = copy.copy(self)
        rest.nodes = self.nodes[place:]
        return rest

    def constants(self, node: onnx.NodeProto) -> list[Array]:
        known = (self._constants[name] for name in node.input if name in self._constants)
        return [numpy_helper.to_array(each).copy() for each in known]

    def of_kind(self, *kinds: str) -> list[onnx.NodeProto]:
        return [node for node in self.nodes if node.op_type in kinds]

    @property
    def ends_in_tanh(self) -> bool:
        sums = self.of_kind("Tanh", "Gemm", "MatMul", "Add", "Sub", "Mul", "Div")
        return bool(sums) and sums[-1].op_type == "Tanh"

    def nonlinearities(self) -> tuple[str, bool]:
        """The activation between layers, and whether a tanh follows the last."""
        kinds = [node.op_type for node in self.of_kind("Gemm", "MatMul", "Tanh", "Relu")]
        last = max(place for place, kind in enumerate(kinds) if kind in ("Gemm", "MatMul"))
        return "tanh" if "Tanh" in kinds[:last] else "relu", "Tanh" in kinds[last:]

    def check_plain(self) -> None:
        """Trials alone could miss an odd layer that seldom changes which action is best."""
        kinds = " ".join(node.op_type for node in self.nodes if node.op_type not in _RESHAPING)
        if not re.fullmatch(_PLAIN, kinds + " "):
            raise ValueError(kinds)


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def _plain_policy(graph: _Graph, spaces: Spaces) -> Policy:
    """Linear layers, with any scaling of the observations folded into the first."""
    graph.check_plain()
    layers: Layers = []
    shift, scale = np.zeros(spaces.raw_size), np.ones(spaces.raw_size)
    for node in graph.nodes:
        kind, values = node.op_type, graph.constants(node)
        if kind in ("Gemm", "MatMul"):
            weight = values[0].T if _attributes(node).get("transB") else values[0]
            layers.append((weight, values[1].ravel() if values[1:] else np.zeros(weight.shape[1])))
        elif kind == "Add" and values and layers and not layers[-1][1].any():
            layers[-1] = layers[-1][0], values[0].ravel()
        elif kind in ("Add", "Sub") and values and not layers:
            shift = shift + values[0].ravel() * (1 if kind == "Add" else -1)
        elif kind in ("Mul", "Div") and values and not layers:
            factor = values[0].ravel() ** (1.0 if kind == "Mul" else -1.0)
            shift, scale = shift * factor, scale * factor
    weight, bias = layers[0]
    layers[0] = scale[:, None] * weight, bias + shift @ weight
    return policy_from_layers(spaces, layers, *graph.nonlinearities())


def _own_policy(graph: _Graph, spaces: Spaces) -> Policy:
    """The inverse of `onnx_export`."""
    graph = graph.since(graph.nodes.index(graph.of_kind("Div")[0]) - 1)
    (mean,), (std,) = map(graph.constants, graph.nodes[:2])
    relations = Relations.none()
    if graph.of_kind("Pad"):
        first, second = (graph.constants(node)[0] for node in graph.of_kind("Gather")[:2])
        zero = spaces.observation_size  # the column that stands for the origin
        others = np.where(second[0] == zero, ORIGIN, second[0])
        runs = np.column_stack([first[0], others, (first != zero).sum(axis=0)])
        relations = Relations(runs, graph.constants(graph.of_kind("Div")[1])[0])
    layers = [graph.constants(node) for node in graph.of_kind("Gemm")]
    encoder = []
    for node in graph.of_kind("Conv"):
        weight, bias = graph.constants(node)
        encoder.append(Convolution(weight, bias, _attributes(node)["strides"][0]))
    activation, squash = graph.nonlinearities()
    return Policy(
        replace(spaces, relation_inputs=relations.input_size),
        ObservationNormaliser(mean, std, relations),
        [weight for weight, _ in layers],
        [bias for _, bias in layers],
        activation,
        usual_noise(spaces),
        squash=squash,
        encoder=encoder,
    )


def _same_model(policy: Policy, model: onnx.ModelProto) -> bool:
    """Whether exporting the policy gives this model's operators and constants back."""
    spaces, scaled = policy.spaces, policy.normaliser.mean.shape
    if scaled != tuple(spaces.frame or [spaces.raw_size]):
        return False
    if not spaces.frame:
        check_sizes(len(policy.weights[0]) - spaces.relation_inputs, len(policy.biases[-1]), spaces)
    policy.outputs(_trial_observations(spaces)[:1])
    own, given = (
        ([node.op_type for node in graph.node], [each.raw_data for each in graph.initializer])
        for graph in (onnx.load_from_string(to_onnx(policy, "")).graph, model.graph)
    )
    return own == given


def _trial_observations(spaces: Spaces) -> Array:
    draws = np.random.default_rng(0).normal(size=(TRIALS, *input_shape(spaces)))
    if spaces.frame:
        return from_pixels((128 + 40 * draws).clip(0, 255).astype(np.uint8))
    return (draws * np.geomspace(0.03, 2, TRIALS)[:, None]).astype(np.float32)


def _agree(policy: Policy, asked: OnnxPolicy, observations: Array) -> bool:
    own, models = (policy.spaces.samples(each.act(observations)) for each in (policy, asked))
    return own.shape == models.shape and np.allclose(own, models, TOLERANCE, TOLERANCE)
