"""Scripts that play the gallery's tasks, either well or with a mistake. They read the simulator."""

import copy
from collections import deque
from collections.abc import Callable

import numpy as np
from robots.demonstrators import Act, Drifting, Pusher
from robots.pushing import TARGET

Player = Callable[[object, np.random.Generator, bool], Act]  # the unwrapped task, and whether well


def _miss(rng: np.random.Generator, well: bool, distance: float) -> np.ndarray:
    """How far from the goal to aim, along the floor."""
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle), 0]) * (0 if well else distance)


def pick_and_place(core, rng, well):
    miss, steps = _miss(rng, well, 0.12), iter(range(1000))

    def act(seen):
        block, goal, hand, step = seen[:3], seen[3:6] + miss, seen[6:9], next(steps)
        if step < 20:
            return np.append(np.clip(10 * (block - hand + (0, 0, 0.05 * (step < 11))), -1, 1), 1)
        return np.append(np.clip(8 * (goal - block), -1, 1) * (step > 23), -1)

    return act


def _misled(act: Act, goal: slice, miss: np.ndarray) -> Act:
    def misled(seen):
        seen = seen.copy()
        seen[goal] += miss
        return act(seen)

    return misled


def sawyer_push(core, rng, well):
    return _misled(Drifting("push-v3", 1.0, 0.05)(rng), slice(36, 39), _miss(rng, well, 0.12))


def panda_push(core, rng, well):
    return _misled(Pusher(0.05)(rng), TARGET, _miss(rng, well, 0.13))


def u_maze(core, rng, well):
    route = np.array([(-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)])

    def act(seen):
        ball, goal, speed = seen[:2], seen[2:4], seen[6:8]
        here, there = (np.linalg.norm(route - each, axis=1).argmin() for each in (ball, goal))
        onward = np.sign(there - here)
        aim = goal if here == there else route[here + onward]
        if not well and abs(there - here) <= 1:  # It stops a cell short.
            aim = route[there - (onward or (1 if there else -1))]
        return np.clip(4 * (aim - ball) - 1.5 * speed, -1, 1)

    return act


def _planner(model, data, cost, rng, well, hold: int, substeps: int, knots: int = 5) -> Act:
    """Predictive sampling, with each knot held for `hold` steps. Poor play mostly ignores it."""
    import mujoco

    low, high = model.actuator_ctrlrange.T
    scratch, plan, queue = copy.copy(data), np.zeros((knots, model.nu)), deque()

    def total(actions):
        scratch.qpos, scratch.qvel, paid = data.qpos, data.qvel, 0.0
        for scratch.ctrl in actions:
            mujoco.mj_step(model, scratch, hold * substeps)
            paid += cost(scratch)
        return paid

    def act(seen):
        if not queue:
            spread = rng.choice([0.03, 0.15, 0.6], (30 if well else 2, 1, 1)) * high
            tries = np.clip(plan + spread * rng.normal(size=(len(spread), *plan.shape)), low, high)
            best = min([plan.copy(), *tries], key=total)
            queue.extend([best[0]] * hold)
            plan[:-1] = best[1:]
        return queue.popleft()

    return act


def _gap(data, one: str, other: str) -> float:
    return float(np.linalg.norm(data.body(one).xpos - data.body(other).xpos))


def reach(core, rng, well):
    def cost(data):
        return _gap(data, "fingertip", "target") + 0.002 * np.abs(data.qvel[:2]).sum()

    return _planner(core.model, core.data, cost, rng, well, 2, core.frame_skip)


def push_with_arm(core, rng, well):
    def cost(data):
        return _gap(data, "object", "goal") + 0.5 * _gap(data, "tips_arm", "object")

    return _planner(core.model, core.data, cost, rng, well, 3, core.frame_skip)


def walk(core, rng, well):
    def cost(data):
        torso = data.body("torso")
        return 3 * abs(torso.xpos[2] - 1.25) - torso.xmat[8] + 0.3 * abs(data.qvel[1] - 1)

    physics = core.physics
    return _planner(physics.model.ptr, physics.data.ptr, cost, rng, well, 4, 10, knots=4)


def park(core, rng, well):
    """The cross-entropy method on a bicycle model. The mistake is to take a bay two along."""
    mean = np.zeros((15, 2))

    def act(seen):
        car = core.vehicle
        goal = car.goal.position - (0 if well else 8 * np.sign(car.goal.position[0] or 1), 0)
        for spread in (0.6, 0.3, 0.15, 0.05):
            tries = np.clip(mean + spread * rng.normal(size=(300, *mean.shape)), -1, 1)
            (x, y), heading, speed, cost = car.position, car.heading, car.speed, 0.0
            for push, steer in tries.transpose(1, 2, 0):
                slip = np.arctan(np.tan(steer * np.pi / 4) / 2)
                x = x + 0.2 * speed * np.cos(heading + slip)
                y = y + 0.2 * speed * np.sin(heading + slip)
                heading, speed = heading + 0.08 * speed * np.sin(slip), speed + push
                cost += np.hypot(x - goal[0], 0.5 * (y - goal[1])) + 50 * (np.abs(y) > 17)
            cost += 60 * (1 - np.cos(heading - car.goal.heading)) + 2 * np.abs(speed)
            mean[:] = tries[np.argsort(cost)[:15]].mean(axis=0)
        action, mean[:-1] = mean[0].copy(), mean[1:]
        return action

    return act


def door_key(core, rng, well):
    """Fetches the key, opens the door and walks to the goal, or wanders off partway."""
    left, right, forward, pick_up, toggle = 0, 1, 2, 3, 5
    ways, patience = [(1, 0), (0, 1), (-1, 0), (0, -1)], iter(range(int(rng.integers(5, 11))))

    def act(seen):
        if not well and next(patience, None) is None:
            return rng.choice([left, right, forward])
        door = next(cell for cell in core.grid.grid if cell and cell.type == "door")
        wanted = "goal" if door.is_open else "door" if core.carrying else "key"
        last = {"goal": forward, "door": toggle, "key": pick_up}[wanted]
        waiting, met = deque([((*core.agent_pos, core.agent_dir), [])]), set()
        while True:
            (x, y, way), actions = waiting.popleft()
            ahead = x + ways[way][0], y + ways[way][1]
            if (cell := core.grid.get(*ahead)) and cell.type == wanted:
                return [*actions, last][0]
            moves = {left: (x, y, (way - 1) % 4), right: (x, y, (way + 1) % 4)}
            if cell is None or cell.can_overlap():
                moves[forward] = (*ahead, way)
            waiting += [(to, [*actions, move]) for move, to in moves.items() if to not in met]
            met |= set(moves.values())

    return act
