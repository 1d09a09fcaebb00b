"""The bundled board games, as games for two players."""

import functools

from rlcourse.core.environments.making import EnvLike, make_env

GAMES = ("rlcourse/TicTacToe-v0", "rlcourse/ConnectFour-v0", "rlcourse/ConnectFour5x6-v0")


def two_player(env: EnvLike) -> EnvLike:
    """Turn a bundled game's id into a recipe for it with no opponent. Return anything else as it is."""
    if isinstance(env, str) and env in GAMES:
        return functools.partial(make_env, env, opponent=None)
    return env
