"""The game of a tournament: stepping it, and finding out by random play what kind of game it is."""

import ast
import hashlib
import json
import modulefinder
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np

from rlcourse.core.adapters import random_policy
from rlcourse.core.environments.games import two_player
from rlcourse.core.environments.making import EnvLike, describe, opened
from rlcourse.core.environments.stepping import Envs
from rlcourse.core.seeds import global_generators, global_generators_kept, seed_python_and_numpy
from rlcourse.core.spaces.as_json import space_to_json
from rlcourse.core.spaces.legal import Rules
from rlcourse.core.transition import Action
from rlcourse.core.user_code import describe_error, is_installed
from rlcourse.errors import RlcourseError
from rlcourse.grading.projects.wire import to_wire

TRIAL_GAMES, TRIAL_MOVES = 20, 200


class Position:
    """One game in progress. `turn` has the observation, the legal actions and the player who is to move."""

    def __init__(self, env: gym.Env, seed: int) -> None:
        seed_python_and_numpy(seed)
        env.unwrapped.observation_space.seed(seed + 1)
        env.unwrapped.action_space.seed(seed + 2)
        self.env, self._envs = env, Envs([env], iter([seed]))
        self.turn = self._envs.call_up(1, together=False)[0]
        self.moves: list[Action] = []
        self.movers: list[Hashable] = []
        self.rewards: list[float] = []
        self.is_over = False

    def play(self, action: Action) -> None:
        step = self._envs.step([action])[0]
        self.moves.append(action)
        self.movers.append(step.player)
        self.rewards.append(step.reward)
        self.is_over = step.done

    def gain(self, player: Hashable, since: int = 0) -> float:
        """A reward goes to the player who acted, and the other loses as much."""
        steps = zip(self.movers[since:], self.rewards[since:])
        return sum(reward if mover == player else -reward for mover, reward in steps)


@dataclass(frozen=True)
class Game:
    name: str
    players: tuple[Hashable, ...]  # The two values of info["player"], by seat.
    repeats: bool  # A seed and the moves fix what happens.
    secret: str  # Why an agent may not have a copy of the game, or "".
    files: dict[str, bytes]  # Its code, if that is the instructor's own, which the sandbox cannot see.
    digest: str  # It changes if the game does.


def seeded_recipe(name: str) -> EnvLike:
    """The game's module and its constructor may draw from `np.random` or `random`, and every process needs one game."""
    seed_python_and_numpy(0)
    describe(name)  # This imports it.
    seed_python_and_numpy(0)
    return two_player(name)


@contextmanager
def opened_game(name: str) -> Iterator[gym.Env]:
    with global_generators_kept(), opened(seeded_recipe(name)) as env:
        yield env


def examine(name: str) -> Game:
    try:
        with opened_game(name) as env:
            return _examine(name, env)
    except (RlcourseError, OSError):
        raise
    except Exception as error:  # The instructor's own code.
        raise RlcourseError(f"{name} fails under random moves. Fix it first.\n{describe_error(error)}") from error


def _examine(name: str, env: gym.Env) -> Game:
    trials, has_chance = [], False
    for seed in range(TRIAL_GAMES):
        position, chooser = Position(env, seed), random_policy(env, seed)
        while not position.is_over and len(position.moves) < TRIAL_MOVES:
            position.play(chooser.act(position.turn.observation, legal=position.turn.legal))
        trials.append(position)
        has_chance = has_chance or _has_drawn(env, seed)
    players = {mover for trial in trials for mover in trial.movers}
    if len(players) != 2 or not any(len(set(trial.movers)) == 2 for trial in trials):
        raise RlcourseError(
            f'A tournament needs two players who take turns, and in {name} they do not. Have info["player"] say who '
            "moves next, 0 or 1, as rlcourse/ConnectFour-v0 does. To score agents that play alone, use "
            "`rlcourse evaluate`."
        )
    traces = [_trace(env, seed, trial.moves) for seed, trial in enumerate(trials)]
    with opened_game(name) as twin:
        repeats = traces == [_trace(twin, seed, trial.moves) for seed, trial in enumerate(trials)]
    secret = ""
    if has_chance or not repeats or traces != [_trace(env, TRIAL_GAMES, trial.moves) for trial in trials]:
        secret = "this game has chance"
    elif any(_hides_a_move(env, trial, seed) for seed, trial in enumerate(trials)):
        secret = "this game hides some moves from the other player"
    files = _own_files(name)
    code = {path: ast.unparse(ast.parse(text)) for path, text in sorted(files.items())}  # Without its comments.
    facts = [space_to_json(env.observation_space), space_to_json(env.action_space), code, traces if repeats else ""]
    digest = hashlib.sha256(json.dumps(facts).encode()).hexdigest()
    return Game(name, tuple(sorted(players, key=str)), repeats, secret, files, digest)


def _has_drawn(env: gym.Env, seed: int) -> bool:
    """Has the game that was just played used its generator, or a global one? Its luck may seldom show."""
    after = global_generators()
    seed_python_and_numpy(seed)
    if after != global_generators():
        return True
    own = env.unwrapped._np_random
    return own is not None and own.bit_generator.state != np.random.default_rng(seed).bit_generator.state


def _trace(env: gym.Env, seed: int, moves: Sequence[Action]) -> list[str]:
    """Return what is seen at first and after each move, for as long as the moves are legal."""
    position, rules = Position(env, seed), Rules(env.action_space)

    def seen() -> str:
        turn = position.turn
        return json.dumps(to_wire([turn.observation, turn.legal, turn.player, position.rewards[-1:], position.is_over]))

    trace = [seen()]
    for move in moves:
        if position.is_over or not rules.allows(position.turn.legal, move):
            break
        position.play(move)
        trace.append(seen())
    return trace


def _hides_a_move(env: gym.Env, trial: Position, seed: int) -> bool:
    """Can one move be changed so that the other player sees no difference, although it makes one later?"""
    real, chooser = _trace(env, seed, trial.moves), random_policy(env, seed + TRIAL_GAMES)
    for index in np.random.default_rng(seed).permutation(len(trial.moves) - 1)[:4]:
        replies = [later for later in range(index, len(trial.moves)) if trial.movers[later] != trial.movers[index]]
        position = Position(env, seed)
        for move in trial.moves[:index]:
            position.play(move)
        other = chooser.act(position.turn.observation, legal=position.turn.legal)
        changed = _trace(env, seed, [*trial.moves[:index], other, *trial.moves[index + 1 :]])
        if replies and changed[replies[0] : replies[0] + 1] == [real[replies[0]]] and changed != real:
            return True
    return False


def _own_files(name: str) -> dict[str, bytes]:
    """Return the game's module and those that it imports from beside it, unless they are installed."""
    module = name.rpartition(":")[0]
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or is_installed(file) or not file.endswith(".py"):
        return {}
    path = Path(file).absolute()
    root = path.parents[module.count(".") + (path.name == "__init__.py")]
    finder = modulefinder.ModuleFinder([str(root)], excludes=["rlcourse"])
    try:
        finder.run_script(str(path))
    except AttributeError:  # It cannot follow an import of a folder that has no __init__.py.
        finder.modules.clear()
    found = [Path(vars(each)["__file__"] or "") for each in finder.modules.values()]
    return {each.relative_to(root).as_posix(): each.read_bytes() for each in [path, *found] if each.suffix == ".py"}
