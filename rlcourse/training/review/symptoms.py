"""Why a run did not go well: the symptoms that can be read from its history."""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlcourse.training.history import History
from rlcourse.training.progress_bar import in_notebook
from rlcourse.training.review.returns import chance_returns, greedy_returns, is_above, is_unbeaten, level_since, quarter

SHORTEST_RUN = 2_000  # Steps. A shorter run is only a trial, and says little.
SHORTEST_PLATEAU = 20_000  # Steps in the run. Learning often pauses for less.


class Symptom(NamedTuple):
    topic: str
    message: str
    fix: str


def symptoms(history: History) -> list[Symptom]:
    """Return what is wrong, the likeliest cause first."""
    if history.steps < SHORTEST_RUN or "actions" not in history.evidence:
        return []
    if found := _never_updated(history) or _no_reward(history):
        return [found]  # Everything else follows from it.
    rules: list[Callable[[History], Symptom | None]] = [_loop, _collapse, _random, _plateau]
    if "two_players" in history.evidence:  # The others go by training's returns, which are against itself.
        rules = [_random]
    elif _only_when_sampled(history):  # That explains what greedy play does.
        rules = [_only_when_sampled]
    return [symptom for rule in (_impossible_values, *rules, _improving) if (symptom := rule(history))]


def explain(history: History) -> None:
    if found := symptoms(history):
        print(summary(found), file=sys.stdout if in_notebook() else sys.stderr)  # A notebook paints stderr red.


def summary(found: list[Symptom]) -> str:
    more = f" It also shows: {', '.join(symptom.topic for symptom in found[1:])}." if found[1:] else ""
    return f"{found[0].message}{more}\n{found[0].fix} For details: rlcourse.doctor(history)."


def value_range(history: History) -> tuple[float, float] | None:
    """Return the least and the most that a return can be, given the rewards that training met."""
    gamma = history.evidence.get("gamma")
    if gamma is None or "rewards" not in history.evidence:
        return None
    horizon = 1 / (1 - gamma) if gamma < 1 else max(episode.length for episode in history.episodes)
    lowest, highest = history.evidence["rewards"]
    if "two_players" in history.evidence:  # Each player loses what the other is paid.
        lowest, highest = min(lowest, -highest), max(highest, -lowest)
    return min(lowest * horizon, 0.0), max(highest * horizon, 0.0)


def _never_updated(history: History) -> Symptom | None:
    if not history.evidence.get("warming_up"):
        return None
    return Symptom(
        "never updated",
        f"The agent never learned: all {history.steps:,} steps went on its warm-up, in which it acts at random.",
        "Train it for longer, or lower warmup_steps or init_steps.",
    )


def _no_reward(history: History) -> Symptom | None:
    lowest, highest = history.evidence["rewards"]
    if lowest != highest or highest > 0 or (highest < 0 and history.evidence["terminated"]):
        return None
    return Symptom(
        "never saw a reward",
        f"The agent never saw a reward to learn from: each of its {history.steps:,} steps paid {highest:g}.",
        "Start it nearer the goal, make the task smaller, or reward progress; and check that step() can pay at all.",
    )


def _impossible_values(history: History) -> Symptom | None:
    values, bounds = history.evidence["values"], value_range(history)
    if not values or bounds is None:
        return None
    low, high = bounds
    value = float(np.median(values))
    if low - (high - low) / 2 <= value <= high + (high - low) / 2:
        return None
    return Symptom(
        "impossible values",
        f"Its values are beyond what the rewards allow: about {value:.3g}, where a return is {low:.3g} to {high:.3g}.",
        "Lower the learning rate or gamma, or refresh the target network less often. In your own code, check that the "
        "target stops at terminated steps, and that the first values are on the rewards' scale.",
    )


def _only_when_sampled(history: History) -> Symptom | None:
    watched = history.evidence.get("sampled_returns")
    sampled, played, chance = watched or quarter(history, 3), greedy_returns(history), chance_returns(history)
    if not history.evaluations or min(len(sampled), len(chance)) < 2 or not is_above(sampled, played, 3):
        return None
    if np.mean(sampled) - np.mean(played) < (np.mean(sampled) - np.mean(chance)) / 2:
        return None
    beats_chance = is_above(sampled, chance, 3)
    if not beats_chance and not (watched and is_above(chance, played, 3)):
        return None
    message = (
        f"It plays far better when it samples its actions: {np.mean(sampled):.4g}{'' if watched else ' in training'}, "
        f"against {np.mean(played):.4g} greedily. Random play gets {np.mean(chance):.4g}."
    )
    fix = (
        "Pass explore=True to evaluate and render_episode, and keep_best=False to train. If states that look alike "
        "need different actions, add what tells them apart to the observation."
    )
    if not beats_chance:
        fix += " Sampling is not clearly better than random either, so it may need more training too."
    elif not watched:
        fix += " If evaluation has another env or other rewards than training, that may be the cause instead."
    return Symptom("good only when sampled", message, fix)


def _plateau(history: History) -> Symptom | None:
    """A solved task levels off too, so there must be a sign that more is to be had."""
    since = level_since(history)
    if since is None or history.steps < SHORTEST_PLATEAU or not (room := _room_to_improve(history)):
        return None
    return Symptom(
        "plateau",
        f"It has hardly improved since step {since:,}, at about {np.mean(greedy_returns(history)):.4g}, though {room}.",
        "More of the same is unlikely to help. Raise gamma, to 0.99 say, if actions pay off much later; explore more; "
        "or try rlcourse.tune.",
    )


def _room_to_improve(history: History) -> str:
    evidence, played = history.evidence, greedy_returns(history)
    if len(history.returns) < 20:
        return ""
    good = np.quantile(history.returns, 0.95)
    if good - max(played) > max((np.mean(played) - np.mean(chance_returns(history))) / 2, 2 * np.std(played)):
        return f"one training episode in twenty reached {good:.4g}"
    # Where each step pays and it has learned to last longer, an early end is a fall, and not a finish.
    first, length = np.mean(history.lengths[:10]), max(np.mean(e.lengths) for e in history.evaluations.values())
    limit = evidence.get("time_limit")
    if limit and evidence["steps_pay"] and evidence["greedy_ends"] and 2 * first < length < limit / 2:
        return f"its steps pay and its episodes end after about {length:.0f} of the {limit:,} allowed"
    return ""


def _loop(history: History) -> Symptom | None:
    loops = history.evidence.get("loops", [])
    if not loops or np.mean(loops) < 0.5 or not history.evidence["terminated"]:
        return None
    if np.quantile(history.returns, 0.95) <= np.mean(greedy_returns(history)):  # Staying put may be the best there is.
        return None
    fix = "Lower gamma, to 0.9 say, or charge a little for each step, so that waiting costs something; or train longer."
    if history.evidence.get("waiting_costs"):
        fix = "Train longer or explore more, and check that the observation shows all that the choice depends on."
    return Symptom(
        "stuck in a loop",
        f"Greedy play is stuck in a loop: {sum(loops)} of {len(loops)} episodes repeat a few states until time is up.",
        fix,
    )


def _collapse(history: History) -> Symptom | None:
    evidence = history.evidence
    action, count = max(evidence["actions"].items(), key=lambda pair: pair[1])
    if count < 0.99 * sum(evidence["actions"].values()) or evidence["situations"] < 5 or is_unbeaten(history):
        return None
    # Always going right is best in a corridor. So it must also be doing badly, or be ignoring much and never finish.
    if not _random(history) and (evidence["situations"] < 50 or evidence.get("greedy_ends", True)):
        return None
    return Symptom(
        "collapsed to one action",
        f"The policy has collapsed to one action: it chose {action} in {evidence['situations']:,} different states.",
        "Lower the learning rate, or explore more (entropy_weight, epsilon_steps or noise_std).",
    )


def _random(history: History) -> Symptom | None:
    chance, played = chance_returns(history), greedy_returns(history)
    if len(chance) < 2 or len(played) < 2 or is_above(played, chance, 2) or is_unbeaten(history):
        return None
    if np.mean(played) > np.mean(chance) and is_above(quarter(history, 3), chance, 3):
        return None  # The evaluation is too short to tell, and the many training episodes do.
    return Symptom(
        "no better than random",
        f"It plays no better than random: {np.mean(played):.4g}, against {np.mean(chance):.4g}.",
        "Run rlcourse.doctor(env), and doctor(agent=...) if the agent is your own. Then train longer, or try "
        "rlcourse.tune.",
    )


def _improving(history: History) -> Symptom | None:
    rise = history.stopped == "budget" and (_rise_in_training(history) or _rise_in_evaluations(history))
    returns = history.eval_returns
    has_fallen = bool(returns) and max(returns) - returns[-1] > (max(returns) - min(returns)) / 2
    if not rise or has_fallen:
        return None
    return Symptom(
        "still improving",
        f"It was still improving when the budget ended: {rise}.",
        f"Train it further: rlcourse.train(agent, env, steps={history.steps}).",
    )


def _rise_in_training(history: History) -> str:
    first, third, last = (quarter(history, number) for number in (0, 2, 3))
    if "two_players" in history.evidence:
        return ""
    if min(map(len, (first, third, last))) < 4 or not is_above(last, third, 3):
        return ""
    if np.mean(last) - np.mean(third) < 0.2 * (np.mean(last) - np.mean(first)):
        return ""
    if history.evaluations:  # Training's returns also rise when it merely explores less.
        count = max(1, sum(step <= 0.75 * history.steps for step in history.eval_steps))
        earlier = max(history.eval_returns[:count])
        best = max(history.eval_returns)
        if best - earlier <= 0.1 * (best - np.mean(history.evidence.get("random_returns", first))):
            return ""
    return f"from {np.mean(third):.4g} to {np.mean(last):.4g} in the last quarter of training"


def _rise_in_evaluations(history: History) -> str:
    """A short run has too few episodes to tell by. Did most of its gain come at the last evaluation?"""
    if len(history.evaluations) < 3 or is_unbeaten(history):
        return ""
    *earlier, last = (evaluation.returns for evaluation in history.evaluations.values())
    before = max(earlier, key=np.mean)
    if not is_above(last, before, 3) or np.mean(last) - np.mean(before) < np.mean(before) - np.mean(earlier[0]):
        return ""
    return f"from {np.mean(before):.4g} to {np.mean(last):.4g} at the last evaluation"
