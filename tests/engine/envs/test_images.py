"""Tasks that observe images: their frames, their encoder, and learning from them."""

import copy
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from conftest import brief
from image_tasks import SPOT, sides
from torch.autograd import grad
from torch.autograd.functional import jvp
from torch.nn.functional import conv2d, pad
from torch.testing import assert_close
from toy_tasks import small, train, trained, weights

from engine import api
from engine.collection.vector_env import VectorEnv
from engine.data.frames import STACK, pixels
from engine.data.rollout import Rollout
from engine.data.serialisation import load_state, save_state
from engine.data.spaces import ObservationNormaliser
from engine.demos.formats.native import write_native
from engine.demos.reading import read_demos
from engine.envs.make import EnvFactory, describe
from engine.envs.teleoperation import controls_for
from engine.errors import InputError
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.labels import Label
from engine.interfaces.setup import Setup
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.learners.a2c import A2C
from engine.learners.actor_critic import ActorCritic
from engine.nn.convnet import STRIDES, ConvNet
from engine.nn.inputs import Inputs
from engine.nn.layers import load_policy
from engine.nn.networks import freeze, network_for, torch_state
from engine.policy.frozen import Policy
from engine.rewards.ensemble.predictor import GLIMPSES, glimpses
from engine.rewards.fixed import EnvironmentReward
from engine.runs.folder import Run
from engine.scenes.pictures import picture
from engine.service.clip_renderer import ClipRenderer
from engine.training.loop import Training

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
QUICK = {"workers": 0, "envs": 4, "hidden": [64], "learning_rate": 0.001, "discount": 0.5}


def random_play(steps=40, **env):
    settings = small(SPOT, env=env)
    with closing(VectorEnv(EnvFactory.of(settings), 0, [0])) as envs:
        spaces = describe(envs.slots[0].env, settings)
        return spaces, envs.collect(Policy.random(spaces), steps).steps


def copies(steps):
    """How many frames the steps hold in memory."""
    return len({id(frame) for frame in (*steps.observations.flat, *steps.next_observations.flat)})


def test_an_observation_is_the_last_frames_of_its_own_episode():
    _, steps = random_play()
    seen = pixels(steps.observations)
    assert seen.shape == (40, STACK, 20, 24, 3) and seen.dtype == np.uint8
    assert np.array_equal(pixels(steps.next_observations)[:, :-1], seen[:, 1:])
    assert (seen[20] == seen[20, -1]).all()
    assert np.array_equal(steps.rewards, steps.actions == sides(seen))


def test_each_frame_is_held_once_in_play_and_after_every_kind_of_file():
    spaces, steps = random_play(20)
    save_state(Path("state"), steps.columns())
    write_native(Path("demos.npz"), steps, {})
    clip = Clip(steps, np.zeros((20, 0)), even_credit(20))
    Journal(Path("labels")).add(Label(0, "good", (clip,), "person", "clips", 0, 0, None))
    for found in (
        type(steps)(**load_state(Path("state"))),
        read_demos(Path("demos.npz"), spaces).steps,
        Journal(Path("labels")).in_force()[0].clips[0].steps,
    ):
        assert np.array_equal(found.observations, steps.observations)
        assert np.array_equal(found.next_observations, steps.next_observations)
        assert copies(found) == copies(steps) == len(np.load("demos.npz")["frames"]) <= 21


def test_demonstrations_may_be_gymnasiums_own_stacks_but_must_fit_the_task():
    spaces, steps = random_play(channels=1)
    stacks = pixels(steps.observations)[..., 0]
    np.savez("stacks.npz", observations=stacks, actions=steps.actions, truncations=steps.ends)
    found = read_demos(Path("stacks.npz"), spaces).steps
    assert np.array_equal(found.observations, steps.observations)
    with pytest.raises(InputError, match=r"\[20, 24, 1\] each, but .* \[20, 24, 3\]"):
        read_demos(Path("stacks.npz"), random_play()[0])
    np.savez("bad.npz", frames=stacks[0, ..., None], observations=[[0, 1, 2, 4]], actions=[0])
    with pytest.raises(InputError, match="must number its frames"):
        read_demos(Path("bad.npz"))


@pytest.mark.parametrize("device", DEVICES)
def test_the_encoders_derivatives_are_autograds(device):
    torch.manual_seed(0)
    network = ConvNet([24, 32, 1], [STACK * 24 * 32 + 2, 5, 3], "tanh", 1.0, device)
    inputs, direction = torch.randn(6, STACK * 24 * 32 + 2), torch.randn_like(network.flat)

    def plain(flat):
        x, flat = inputs[:, :-2].reshape(6, STACK, 24, 32), flat.cpu()
        for layer, stride in zip(network.split_encoder(flat), STRIDES, strict=True):
            x = conv2d(x, *layer, stride).relu()
        (first, first_bias), (last, last_bias) = network.split(flat)
        x = torch.cat([x.flatten(1), inputs[:, -2:]], dim=1)
        features = (x @ first + first_bias).tanh()
        return features @ last + last_bias, features

    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for own in ([network(inputs)], network.with_features(inputs)):
            found, expected = (
                (*parts, *grad(torch.cat(parts, dim=1).sin().sum(), network.flat))
                for parts in (own, plain(network.flat)[: len(own)])
            )
            assert_close(found, expected, atol=1e-4, rtol=1e-4)
        pushed = network.jvp(network.activations(inputs), direction)
    assert_close(pushed, jvp(plain, network.flat, direction)[1][0], atol=1e-3, rtol=1e-3)


def test_a_frozen_policy_sees_what_its_network_does():
    torch.manual_seed(0)
    spaces, steps = random_play()
    normaliser, network = (
        ObservationNormaliser.fit(steps.observations),
        network_for(spaces, small(), 2, 1.0),
    )
    policy, twin = freeze(network, spaces, normaliser), copy.deepcopy(network)
    twin.flat.detach().zero_()
    assert load_policy(twin, policy.normaliser, Policy.from_state(policy.state()))
    outputs = twin(torch.from_numpy(normaliser(steps.observations))).detach().numpy()
    assert policy.outputs(steps.observations) == pytest.approx(outputs, abs=1e-4)
    assert np.array_equal(
        policy.outputs(steps.observations)[3], policy.outputs(steps[3:4].observations)[0]
    )


def setup_for(spaces, steps, method="gairl", **changes):
    torch.manual_seed(0)
    normaliser = ObservationNormaliser.fit(steps.observations)
    return Setup(small(SPOT, method, **changes), spaces, normaliser, None)


@pytest.mark.parametrize("device", DEVICES)
def test_inputs_are_scaled_on_the_device_as_the_normaliser_scales_them(device):
    spaces, steps = random_play()
    setup = setup_for(spaces, steps, device=device)
    found, expected = (
        Inputs(spaces, setup.normaliser, device).with_actions(steps),
        setup.pairs(steps),
    )
    assert found.device.type == device
    assert np.allclose(found.cpu(), expected, atol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_a_shift_moves_a_whole_stack_and_uncovers_background(device):
    spaces, steps = random_play()
    inputs = Inputs(spaces, ObservationNormaliser.fit(steps.observations), device)
    inputs.shift = 2
    torch.manual_seed(0)
    plain, shifted = (
        inputs(steps.observations, each).cpu().view(len(steps), -1, 20, 24)
        for each in (False, True)
    )
    offsets = set()
    for before, after in zip(pad(plain, [2] * 4), shifted, strict=True):
        crops = {(y, x): before[:, y : y + 20, x : x + 24] for y, x in np.ndindex(5, 5)}
        (offset,) = (place for place, crop in crops.items() if torch.equal(crop, after))
        offsets.add(offset)
    assert len(offsets) > 3


def test_a_long_clip_is_glimpsed_evenly_and_every_step_has_its_turn():
    _, steps = random_play()
    seen = np.array([glimpses(steps, phase) for phase in np.arange(0.05, 1, 0.1)])
    assert seen.shape == (10, GLIMPSES) and sorted(seen.flat) == list(range(40))
    assert glimpses(steps[:3]).tolist() == [0, 1, 2]


def test_a2c_recovers_from_a_saturated_softmax():
    spaces, steps = random_play()
    learner = A2C(setup_for(spaces, steps, "a2c", epochs=1), None)
    bias = learner.actor.network.layers[-1][1]
    bias[0], steps.actions[:] = 200, 0
    rollout = Rollout(1, steps, steps.actions, np.zeros(len(steps)), np.zeros((len(steps), 0)))
    assert learner.learn(rollout, EnvironmentReward(), 0)["entropy"] == 0
    assert bias[0] < 200 and bias[1] > 0


@pytest.mark.parametrize(("confidence", "keeps_exploring"), [(0.0, True), (1.0, False)])
def test_a2c_keeps_exploring_while_the_reward_is_in_doubt(confidence, keeps_exploring):
    spaces, steps = random_play()
    setup = setup_for(spaces, steps, "a2c", epochs=1, discount=0.01, learning_rate=0.002)
    learner, reward, rng = A2C(setup, None), EnvironmentReward(), np.random.default_rng(0)
    reward.confidence = confidence
    for _ in range(60):
        policy = learner.policy()
        outputs = policy.outputs(steps.observations)
        steps.rewards[:] = steps.actions[:] = policy.explore(outputs, policy.noise(rng, 40))
        log_probs = policy.log_probs(outputs, steps.actions)
        rollout = Rollout(1, steps, steps.actions, log_probs, np.zeros((40, 0)))
        entropy = learner.learn(rollout, reward, 0)["entropy"]
    assert learner.policy().act(steps.observations).mean() > 0.9
    assert (entropy > 0.4) == keeps_exploring


def test_prefs_on_images_holds_its_random_actions_through_a_clip():
    options = Options(SPOT, out=Path("run"), values={"method": "prefs", "teacher": "simulated"})
    settings = plan_run(options).create().settings
    spaces, steps = random_play()
    policy = A2C(replace(setup_for(spaces, steps), settings=settings), None).policy()
    with closing(VectorEnv(EnvFactory.of(settings), 0, range(4))) as envs:
        actions = envs.collect(policy, settings.rollout_steps).steps.actions
    assert (np.diff(actions.reshape(4, settings.clip_steps)) != 0).mean() < 0.05


def test_a2c_shares_an_encoder_unless_its_checkpoint_has_two():
    spaces, steps = random_play()
    setup = setup_for(spaces, steps, "a2c", epochs=1)
    rollout = Rollout(1, steps, steps.actions, np.zeros(len(steps)), np.zeros((len(steps), 0)))
    learner, earlier = A2C(setup, None), ActorCritic(setup, None)
    assert not isinstance(learner.critic.network, ConvNet)
    learner.restore(earlier.state() | torch_state(optimiser=learner.optimiser))
    assert torch.equal(learner.critic.network.flat, earlier.critic.network.flat)
    learner.learn(rollout, EnvironmentReward(), 0)
    again = A2C(setup, None)
    again.restore(learner.state())
    assert not torch.equal(again.critic.network.encoder[0][0], earlier.critic.network.encoder[0][0])


def test_without_demonstrations_pixels_run_from_0_to_1_and_no_steps_go_to_a_survey():
    with closing(Training(Run.create(Path("run"), small(SPOT, "a2c")), None)) as training:
        scaled = training.setup.normaliser(random_play()[1].observations)
        assert training.steps == 0
    assert (scaled.min(), scaled.max()) == pytest.approx((0, 1))


def test_a_clone_learns_to_look():
    _, steps = random_play(200)
    steps.actions[:] = sides(pixels(steps.observations))
    policy = trained("clone", small(SPOT, "bc", clone_updates=40), steps).policy
    assert np.array_equal(policy.act(steps.observations), steps.actions)


@pytest.mark.parametrize("device", DEVICES)
def test_dqfd_learns_to_look_and_its_policy_can_be_used_elsewhere(device):
    _, steps = random_play(200)
    right = sides(pixels(steps.observations))
    steps.actions[:], steps.rewards[:] = right, 1
    write_native(Path("demos.npz"), steps, {})
    pace = {"steps": 100, "pretrain_updates": 60, "device": device}
    run = api.train(SPOT, method="dqfd", demos="demos.npz", **QUICK, **pace)
    assert api.evaluate(run, episodes=4).true.mean > 17  # of 20, where guessing gives 10
    api.export(run, "policy.onnx")  # which checks itself against the policy
    env = gym.wrappers.FrameStackObservation(gym.make(SPOT), STACK)
    assert api.Agent(run, env).act(env.reset(seed=1)[0]) == env.unwrapped.side


@pytest.mark.parametrize("device", DEVICES)
def test_prefs_learns_to_look_from_a_teacher_who_sees_pixels(device):
    Path("teacher.py").write_text(
        "def score(observations, actions, next_observations):\n"
        "    return observations[:, -1, -1, 0, 0] > 0\n"
    )
    pace = {"steps": 2400, "labels": 160, "clip_steps": 3, "device": device}
    # The spot moves at every step, so there is nothing to gain by holding an action.
    pace |= {"noise_seconds": 0, "rollout_steps": 8, "predictors": 1}
    run = api.train(SPOT, method="prefs", teacher="teacher.py", **QUICK, **pace)
    assert api.evaluate(run, episodes=4).true.mean > 16


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("continuous", [False, True])
def test_a_resumed_run_on_images_ends_with_the_same_weights(continuous, device):
    sizes = {"steps": 240, "labels": 4, "rollout_steps": 10, "clip_steps": 5, "device": device}
    env = {"continuous": continuous}
    settings = small(SPOT, "prefs", teacher="simulated", env=env, predictor_updates=1, **sizes)
    whole, run = train(Run.create(Path("whole"), settings)), Run.create(Path("resumed"), settings)
    assert not train(run, stop_after=3).finished
    assert weights(train(run)) == pytest.approx(weights(whole), abs=0 if device == "cpu" else 0.05)


def test_a_method_or_a_device_that_does_not_suit_gets_a_message(gairl):
    assert "dqfd" in gairl("train", SPOT, "--method=gairl", "--teacher=simulated").mistake
    assert "is for images" in gairl("train", "cartpole", "--device=cuda", *brief()).mistake
    assert "device" in gairl("train", SPOT, "--method=dqn", "--device=abacus").mistake


@pytest.mark.skipif(not find_spec("ale_py"), reason="the atari extra is not installed")
def test_an_atari_game_is_drawn_and_driven_and_replays():
    settings = small("ALE/Enduro-v5", "prefs")
    with (
        closing(ClipRenderer(settings)) as renderer,
        closing(VectorEnv(EnvFactory.of(settings), 0, [4])) as twin,
    ):
        spaces, policy = renderer.spaces, Policy.random(renderer.spaces)
        assert (spaces.frame, spaces.step_seconds) == ([84, 84, 1], 1 / 15)
        assert len(picture(renderer.play("", policy, 3).scenes[-1], 84, 84).getcolors()) > 5
        envs = renderer._client_envs[""].display_env._envs
        twin.slots[0].restore(envs.slots[0].state())
        first, second = (each.collect(policy, 5).steps for each in (envs, twin))
    assert np.array_equal(first.next_observations, second.next_observations)
    controls = controls_for(settings.task, spaces)
    held = controls.press("up", controls.free)
    again = controls.press("up", held)
    assert [spaces.action_names[x] for (x,) in (held, again)] == ["FIRE", "NOOP"]
