"""Every derivative that is written out, against autograd and torch's own classes."""

import copy

import pytest
import torch
from torch import distributions
from torch.autograd import grad
from torch.autograd.functional import hessian, jvp
from torch.nn.functional import mse_loss
from torch.optim.adam import adam as torchs_adam
from torch.testing import assert_close

from engine.nn.distributions import Categorical, Gaussian
from engine.nn.gradients import actor_gradients
from engine.nn.mlp import Mlp
from engine.nn.optimiser import Adam


@pytest.fixture(params=[("tanh", [7, 5]), ("relu", [7, 5]), ("tanh", [])])
def network(request):
    torch.manual_seed(0)
    activation, hidden = request.param
    network = Mlp([3, *hidden, 2], activation)
    network.flat.detach().normal_(std=0.5)
    return network


def plain(network, inputs, flat=None):
    """The same network in ordinary torch."""
    for depth, (weight, bias) in enumerate(network.split(network.flat if flat is None else flat)):
        inputs = (getattr(torch, network.activation)(inputs) if depth else inputs) @ weight + bias
    return inputs


def test_a_pass_has_autograds_outputs_and_gradients_even_when_used_twice(network):
    inputs = torch.randn(6, 3, requires_grad=True)
    found, expected = (
        (outputs, *grad(outputs.sin().sum(), [network.flat, inputs]))
        for outputs in (
            network(inputs) * network(inputs.detach() + 1),
            plain(network, inputs) * plain(network, inputs.detach() + 1),
        )
    )
    assert_close(found, expected)


def test_regression_gives_the_gradient_of_the_mean_squared_error(network):
    inputs, targets = torch.randn(6, 3), torch.randn(6, 2)
    expected = grad(mse_loss(plain(network, inputs), targets), network.flat)[0]
    assert_close(network.regression(inputs, targets)[0], expected)


def test_regression_of_chosen_outputs_leaves_the_others_free(network):
    inputs, targets, chosen = torch.randn(6, 3), torch.randn(6, 1), torch.randint(2, (6, 1))
    expected = grad(mse_loss(plain(network, inputs).gather(1, chosen), targets), network.flat)[0]
    assert_close(network.regression(inputs, targets, chosen)[0], expected)


def test_pushing_a_direction_gives_the_jacobians_product(network):
    inputs, direction = torch.randn(6, 3), torch.randn_like(network.flat)
    expected = jvp(lambda flat: plain(network, inputs, flat), network.flat, direction)[1]
    assert_close(network.jvp(network.activations(inputs), direction), expected)


def test_td3s_actor_climbs_its_critic(network):
    critic, inputs = Mlp([5, 4, 1], "tanh"), torch.randn(6, 3)
    worth = plain(critic, torch.cat([inputs, plain(network, inputs).tanh()], dim=1))
    assert_close(actor_gradients(network, critic, inputs), grad(-worth.mean(), network.flat))


def test_a_copy_computes_with_its_own_weights(network):
    twin, inputs = copy.deepcopy(network), torch.randn(6, 3)
    twin.flat.detach().zero_()
    assert not twin(inputs).any() and network(inputs).all()


def test_adam_takes_torchs_steps():
    torch.manual_seed(0)
    own = [torch.randn(shape, requires_grad=True) for shape in [(5,), (2, 3)]]
    torchs = copy.deepcopy(own)
    adam = Adam(own, 0.1, eps=1e-3, weight_decay=0.01)
    moments = [[torch.zeros_like(each) for each in own] for _ in range(2)]
    counts = [torch.zeros(()) for _ in own]
    for _ in range(4):
        adam.minimise(sum(each.sin().sum() for each in own))
        with torch.no_grad():
            torchs_adam(
                *(torchs, [each.cos() for each in torchs], *moments, [], counts),
                **{"lr": 0.1, "eps": 1e-3, "weight_decay": 0.01, "beta1": 0.9, "beta2": 0.999},
                **{"amsgrad": False, "maximize": False},
            )
    assert_close(own, torchs)


def gaussians(outputs, log_std):
    normal = distributions.Normal(outputs, log_std.exp())
    return Gaussian(outputs, log_std), distributions.Independent(normal, 1)


def categoricals(outputs, _):
    return Categorical(outputs), distributions.Categorical(logits=outputs)


@pytest.mark.parametrize("pair", [gaussians, categoricals])
def test_the_distributions_are_torchs(pair):
    torch.manual_seed(0)
    outputs, log_std, change = torch.randn(4, 3), torch.randn(3), torch.randn(4, 3)
    own, torchs = pair(outputs, log_std)
    other, torchs_other = pair(change, -log_std)
    samples = torchs.sample()
    assert_close(own.log_prob(samples), torchs.log_prob(samples))
    assert_close(own.entropy(), torchs.entropy())
    assert_close(own.kl(other), distributions.kl_divergence(torchs, torchs_other))
    curvature = hessian(lambda moved: own.kl(pair(moved, log_std)[0]).sum(), outputs)
    assert_close(own.fisher(change), torch.tensordot(curvature, change))


def test_an_error_past_the_limit_pulls_no_harder():
    line = Mlp([1, 1], "relu", output_gain=0)
    inputs, targets = torch.tensor([[2.0], [3.0]]), torch.tensor([[0.5], [-100.0]])
    gradient, errors = line.regression(inputs, targets, limit=1)
    assert errors.tolist() == [[-0.5], [100]]
    assert gradient.tolist() == [-0.5 * 2 + 1 * 3, -0.5 + 1]  # the weight's, then the bias's
