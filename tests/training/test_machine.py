"""A budget of minutes, and the choice of device."""

import json
import math
import signal
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import rlcourse as rl
from rlcourse.core.environments.stepping import Envs
from rlcourse.errors import RlcourseError
from rlcourse.training import bookkeeping

ENV = "FrozenLake-v1"


@pytest.fixture
def clock(monkeypatch):
    """Each step takes a second, in evaluations too. Ctrl-C comes at `interrupt_at` seconds."""
    clock, step = SimpleNamespace(now=0, interrupt_at=None), Envs.step

    def slow_step(envs, actions):
        clock.now += 1
        if clock.now == clock.interrupt_at:
            signal.raise_signal(signal.SIGINT)
        return step(envs, actions)

    monkeypatch.setattr(Envs, "step", slow_step)
    monkeypatch.setattr(bookkeeping, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    return clock


@pytest.mark.parametrize(("steps", "taken"), [(None, 120), (500, 120), (50, 50)])
def test_training_ends_with_the_first_budget_to_run_out(clock, steps, taken):
    history = rl.train(rl.QLearning(ENV, seed=0), ENV, minutes=2, steps=steps, eval_every=0)
    assert (history.steps, history.stopped) == (taken, "budget")


def test_the_minutes_include_the_evaluations(clock):
    history = rl.train(rl.QLearning(ENV, seed=0), ENV, minutes=2, max_steps=1, eval_episodes=10, keep_best=False)
    assert history.steps in history.evaluations
    assert history.steps < clock.now <= 120


@pytest.mark.parametrize("minutes", [0, -1, math.nan, math.inf, True, "5"])
def test_minutes_must_be_a_positive_number(minutes):
    with pytest.raises(RlcourseError, match="minutes must be"):
        rl.train(rl.QLearning(ENV), ENV, minutes=minutes)


def test_resuming_uses_the_minutes_that_were_left(clock, tmp_path):
    clock.interrupt_at = 45
    assert rl.train(rl.QLearning(ENV, seed=0), ENV, minutes=2, eval_every=0, out=tmp_path).steps == 45
    clock.now += 1_000
    assert rl.resume(tmp_path).history.steps == 120
    assert rl.resume(tmp_path).history.steps == 120
    assert rl.resume(tmp_path, steps=300).history.steps == 300


def test_the_same_command_resumes_a_run_of_minutes(clock, tmp_path):
    from rlcourse.cli.main import app

    clock.interrupt_at = 45
    command = ["train", "q-learning", ENV, "--eval-every", "0", "--out", str(tmp_path), "--json", "--minutes"]
    assert json.loads(CliRunner().invoke(app, [*command, "2"]).stdout)["steps"] == 45
    assert "minutes=2.0, not 3.0" in str(CliRunner().invoke(app, [*command, "3", "--resume"]).exception)
    assert json.loads(CliRunner().invoke(app, [*command, "2", "--resume"]).stdout)["steps"] == 120


@pytest.fixture
def gpus(monkeypatch):
    import tensorflow as tf

    found = []
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind=None: found)
    return found


@pytest.mark.parametrize(
    ("settings", "device"),
    [
        ({}, "CPU"),
        ({"hidden": (1024, 1024)}, "GPU"),
        ({"hidden": (1024, 1024), "device": "cpu"}, "CPU"),
        ({"device": "gpu"}, "GPU"),
    ],
)
def test_a_gpu_gets_large_networks_and_those_that_ask(gpus, monkeypatch, settings, device):
    import tensorflow as tf

    gpus.append("a GPU")
    entered, enter = [], tf.device
    monkeypatch.setattr(tf, "device", lambda name: entered.append(name) or enter("/CPU:0"))
    rl.DQN("CartPole-v1", preset=False, **settings)
    assert device in entered[0]


def test_an_agent_from_a_gpu_loads_without_one(gpus, tmp_path):
    gpus.append("a GPU")
    agent = rl.DQN("CartPole-v1", device="gpu")
    agent.save(tmp_path / "agent.zip")
    gpus.clear()
    assert rl.load(tmp_path / "agent.zip").act([0.1] * 4) == agent.act([0.1] * 4)


@pytest.mark.parametrize(("device", "message"), [("gpu", "sees no GPU"), ("cuda", "device")])
def test_a_device_that_is_not_there_is_refused(gpus, device, message):
    with pytest.raises(RlcourseError, match=message):
        rl.PPO("CartPole-v1", device=device)
