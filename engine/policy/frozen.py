"""A frozen policy in NumPy. Workers, evaluation and the display act with it, and need no torch."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.data.frames import STACK
from engine.data.relations import Relations
from engine.data.serialisation import State
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Array

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
}


@dataclass(frozen=True)
class Convolution:
    """A layer of an encoder, with a ReLU."""

    weight: Array  # [filters, channels, side, side]
    bias: Array
    stride: int

    def __call__(self, maps: Array) -> Array:
        """Both are [batch, channels, height, width]."""
        filters, _, side, _ = self.weight.shape
        windows = sliding_window_view(maps, (side, side), axis=(2, 3))
        windows = windows[:, :, :: self.stride, :: self.stride].transpose(0, 1, 4, 5, 2, 3)
        columns = windows.reshape(len(maps), self.weight[0].size, -1)
        sums = self.weight.reshape(filters, -1) @ columns + self.bias[:, None]
        return np.maximum(sums, 0).reshape(len(maps), filters, *windows.shape[-2:])


@dataclass(frozen=True)
class Policy:
    """A network's outputs are logits or Q-values where actions are discrete, else a mean action."""

    spaces: Spaces
    normaliser: ObservationNormaliser
    weights: list[Array]  # each [inputs, outputs]
    biases: list[Array]
    activation: str
    log_std: Array | None = None  # of the Gaussian noise that explores continuous actions
    persistence: float = 0.0  # the correlation of exploration from one step to the next
    epsilon: float | None = None  # explore by epsilon-greedy in place of a softmax
    squash: bool = False  # pass the mean action through tanh
    encoder: list[Convolution] = field(default_factory=list)  # of images

    @classmethod
    def random(cls, spaces: Spaces) -> Self:
        size, actions = spaces.observation_size, spaces.action_size
        normaliser = ObservationNormaliser(np.zeros(size, np.float32), np.ones(size, np.float32))
        zeros = np.zeros(actions, np.float32)
        encoder = []
        if spaces.frame:  # One filter, which looks at one pixel.
            blind = np.zeros((1, STACK * spaces.frame[2], 1, 1), np.float32)
            size, encoder = 1, [Convolution(blind, zeros[:1], stride=max(spaces.frame))]
            normaliser = ObservationNormaliser(
                np.zeros(spaces.frame, np.float32), np.ones(1, np.float32)
            )
        weight, log_std = np.zeros((size, actions), np.float32), None if spaces.discrete else zeros
        return cls(spaces, normaliser, [weight], [zeros], "tanh", log_std, encoder=encoder)

    @property
    def fingerprint(self) -> str:
        """Names its weights, so that a label can say which policy it judged."""
        content = b"".join(each.tobytes() for each in (*self.weights, *self.biases))
        return hashlib.sha256(content).hexdigest()[:16]

    def outputs(self, observations: Array) -> Array:
        x = self.normaliser(observations)
        if self.spaces.frame:
            x = x.reshape(len(x), -1, *self.spaces.frame[:2])
            for layer in self.encoder:
                x = layer(x)
        # One product a row: a row's result is then the same, to the bit, in any batch.
        x = x.reshape(len(x), 1, len(self.weights[0]))
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            x = ACTIVATIONS[self.activation](x @ weight + bias)
        x = (x @ self.weights[-1] + self.biases[-1])[:, 0]
        return np.tanh(x) if self.squash else x

    def act(self, observations: Array) -> Array:
        """The policy's best action for each row, with no exploration."""
        outputs = self.outputs(observations)
        return self.spaces.actions(outputs.argmax(axis=1) if self.spaces.discrete else outputs)

    def noise(self, rng: np.random.Generator, steps: int) -> Array:
        """The randomness that `explore` needs, [steps, action_size]."""
        draw = rng.gumbel if self.spaces.discrete else rng.normal
        noise = draw(size=(steps, self.spaces.action_size)).astype(np.float32)
        if self.persistence and self.spaces.discrete:
            fresh = rng.random(steps) >= self.persistence
            return noise[np.maximum.accumulate(np.arange(steps) * fresh)]
        if self.persistence:
            noise[1:] *= (1 - self.persistence**2) ** 0.5
            for step in range(1, steps):
                noise[step] += self.persistence * noise[step - 1]
        return noise

    def explore(self, outputs: Array, noise: Array) -> Array:
        """A sample for each row of outputs."""
        if self.log_std is not None:
            return outputs + np.exp(self.log_std) * noise
        return (self._logits(outputs) + noise).argmax(axis=1)

    def log_probs(self, outputs: Array, samples: Array) -> Array:
        if self.log_std is not None:
            z = (samples - outputs) / np.exp(self.log_std)
            return (-0.5 * z**2 - self.log_std - np.float32(0.5 * np.log(2 * np.pi))).sum(axis=1)
        logits = self._logits(outputs)
        return logits[np.arange(len(samples)), samples] - np.logaddexp.reduce(logits, axis=1)

    def _logits(self, outputs: Array) -> Array:
        if self.epsilon is None:
            return outputs
        count = outputs.shape[1]
        greedy = np.arange(count) == outputs.argmax(axis=1)[:, None]
        chances = greedy * (1 - self.epsilon) + max(self.epsilon, 1e-30) / count
        return np.log(chances, dtype=np.float32)

    def state(self) -> State:
        state = asdict(self)
        return {"scaler": state.pop("normaliser"), **state}

    @classmethod
    def from_state(cls, state: State) -> Self:
        state = dict(state)
        scaling = dict(state.pop("scaler"))
        if "relations" in scaling:
            scaling["relations"] = Relations(**scaling["relations"])
        nested = {
            "spaces": Spaces.from_state(state["spaces"]),
            "normaliser": ObservationNormaliser(**scaling),
        }
        encoder = [Convolution(**each) for each in state.get("encoder", ())]
        return cls(**{**state, **nested, "encoder": encoder})
