"""Playing one game between two agents. Seat 0 belongs to whoever moves first, whatever the env calls that player."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from rlcourse.core.adapters import as_agent, random_policy
from rlcourse.core.agent import Agent
from rlcourse.core.environments.stepping import Envs
from rlcourse.core.loop import play, playing
from rlcourse.core.seeds import seeding_globals
from rlcourse.core.spaces.legal import Rules
from rlcourse.core.transition import Action, Legal
from rlcourse.errors import RlcourseError

TRIES = 20  # At drawing a random game that shows what is looked for.


class Forfeit(RlcourseError):
    """An actor that raises this in `act` loses the game. The message is kept as the reason."""


@dataclass(frozen=True)
class Game:
    seed: int  # `env.reset(seed=seed)` and then the moves give this game again.
    moves: list[Action]  # With the opening, and without an illegal move.
    total_reward: float  # Seat 0's rewards, less seat 1's.
    winner: int | None  # A seat, or None for a draw.
    forfeit: str = ""  # Why the loser lost, if not by the env's rewards.


def play_game(
    players: Sequence[Agent],
    env: gym.Env,
    seed: int,
    *,
    opening: Sequence[Action] = (),
    max_steps: int | None = None,
    explore: Sequence[bool] = (False, False),
    referee: bool = True,
) -> Game:
    """Play the `opening`, and then let `players[0]` and `players[1]` move. Each actor observes only its own moves.

    With `referee`, an illegal move loses, and the env never sees it.
    """
    envs, rules = Envs([env], seeding_globals([seed]), max_steps), Rules(env.action_space)
    (table,) = envs.call_up(1, together=False)
    actors = [agent.make_actor(env, explore=flag, training=False) for agent, flag in zip(players, explore)]
    names: list[int] = []  # What info["player"] calls each seat.
    moves: list[Action] = []
    total = 0.0
    while True:
        seat = seat_of(table.player, names)
        actor, in_opening = actors[seat], len(moves) < len(opening)
        actor.player = table.player
        try:
            action = opening[len(moves)] if in_opening else actor.act(table.observation, table.legal)
        except Forfeit as reason:
            return Game(seed, moves, total, 1 - seat, str(reason))
        if referee and not _is_legal(action, table.legal, rules):
            if in_opening:
                raise RlcourseError("The env did not repeat an opening. Draw all of its luck from self.np_random.")
            return Game(seed, moves, total, 1 - seat, f"The move {action!r:.60} is illegal.")
        step = envs.step([action])[0]
        step.phase = actor.phase
        if not in_opening:
            actor.observe(step)
        moves.append(step.action)
        total += step.reward if seat == 0 else -step.reward
        if step.done:
            return Game(seed, moves, total, None if total == 0 else int(total < 0))


def seat_of(player: int, names: list[int]) -> int:
    """Return 0 or 1. `names` holds the players who have moved in this game, and gains a new one."""
    if player not in names:
        names.append(player)
    if len(names) > 2:
        raise RlcourseError(
            f'A game has two players at most, but info["player"] has been {names} in one episode. Let the env play '
            "the others' moves within step(). If that key does not say whose turn it is, give it another name."
        )
    return names.index(player)


def random_opening(env: gym.Env, seed: int, length: int) -> list[Action]:
    """Return `length` random legal moves after which the game goes on, or fewer if the game is too short for that."""
    chance = random_policy(env, seed)
    longest: list[Action] = []
    for _ in range(TRIES):
        if len(longest) == length:
            break
        steps = itertools.islice(play(chance, [env], seeding_globals([seed])), length)
        longest = max(longest, [step.action for step in steps if not step.done], key=len)
    return longest


def has_two_players(env: gym.Env) -> bool:
    """Does the turn ever pass in some random play?"""
    steps = play(random_policy(env, 0), [env], seeding_globals(range(TRIES)))
    return any(step.turn_passes for step in itertools.islice(steps, 1_000))


def require_two_players(env: gym.Env) -> None:
    if not has_two_players(env):
        raise RlcourseError(
            f'{type(env.unwrapped).__name__} has one player: info["player"] never changed in random play. Have reset '
            "and step say there whose turn it is. Give a bundled game by its id, or make it with opponent=None."
        )


def as_player(policy: object, env: gym.Env, seed: int) -> Agent:
    """Accept "random", as well as an agent, a Keras model or a function."""
    if not isinstance(policy, str):
        return as_agent(policy, env)
    if policy != "random":
        raise RlcourseError(f'A player is an agent, a Keras model, a function or "random", not {policy!r}.')
    return random_policy(env, seed)


@contextmanager
def both_playing(a: Agent, b: Agent, env: gym.Env, seed: int) -> Iterator[None]:
    """Set two agents and the env up for play that changes none of them."""
    first, second = a.observation_statistics(env), b.observation_statistics(env)
    if first and second and not np.array_equal(first[0][0], second[0][0]):
        raise RlcourseError(
            "These agents were trained under NormalizeObservation with different statistics, and one env cannot "
            "show both. Train them without that wrapper."
        )
    if second:  # The inner one's statistics are used.
        with playing(a, env, seed), playing(b, env, seed + 1):
            yield
    else:
        with playing(b, env, seed + 1), playing(a, env, seed):
            yield


def _is_legal(action: Action, legal: Legal, rules: Rules) -> bool:
    space = rules.space
    try:
        if isinstance(space, gym.spaces.Box):
            return space.contains(np.asarray(action, space.dtype))
        return space.contains(action) and rules.allows(legal, action)
    except (TypeError, ValueError, OverflowError):
        return False
