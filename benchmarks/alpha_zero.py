"""How well does AlphaZero play 5x6 Connect Four, against rollout search with as many simulations?

python benchmarks/alpha_zero.py [--minutes 2] [--seeds 100 101 102] [--processor-time]
"""

import argparse
import time

import rlcourse as rl
from rlcourse.training.callbacks import Run
from rlcourse.training.history import EpisodeRecord

GAME, SIMULATIONS = "rlcourse/ConnectFour5x6-v0", 32


class ProcessorBudget(rl.Callback):
    """Stops training after so many processor seconds, which other work on the computer does not use up."""

    def __init__(self, seconds: float) -> None:
        self.deadline = time.process_time() + seconds

    def on_episode_end(self, run: Run, episode: EpisodeRecord) -> None:
        if time.process_time() >= self.deadline:
            run.stop("budget")


def row(seed: int, minutes: float, games: int, *, processor_time: bool) -> str:
    agent = rl.AlphaZero(GAME, seed=seed, simulations=SIMULATIONS)
    started = time.process_time()
    if processor_time:
        history = rl.train(agent, GAME, steps=10**9, callbacks=[ProcessorBudget(60 * minutes)])
    else:
        history = rl.train(agent, GAME, minutes=minutes)
    seconds = time.process_time() - started
    result = rl.match(agent, rl.MCTS(GAME, seed=seed, simulations=SIMULATIONS), GAME, games=games, seed=seed)
    low, high = result.interval
    played = f"{seconds:.0f} | {len(history.episodes):,} | {result.wins}, {result.draws}, {result.losses}"
    return f"| {seed} | {played} | {result.score:.0%} ({low:.0%} to {high:.0%}) |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--processor-time", action="store_true", help="count the minutes on the processor's clock")
    given = parser.parse_args()
    print("| Seed | Processor seconds | Games of self-play | Won, drawn, lost | Score (95% interval) |")
    print("|---|---|---|---|---|")
    for seed in given.seeds:
        print(row(seed, given.minutes, given.games, processor_time=given.processor_time), flush=True)
