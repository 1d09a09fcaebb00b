"""Scoring one saved agent or a class's, and adding the scores to those that the folder already holds."""

import functools
import statistics
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.folder import locked
from rlcourse.grading.projects.entries import Entry, find_entries
from rlcourse.grading.projects.episodes import Trial, seeded_env, try_env
from rlcourse.grading.projects.playing import Played, interval, play_entry
from rlcourse.grading.projects.remote import FAULTS
from rlcourse.grading.projects.results import RECORD, Evaluation, Result, read_evaluation
from rlcourse.grading.projects.table import write_table
from rlcourse.grading.projects.workers import Workers
from rlcourse.grading.scoring import secret_seed
from rlcourse.storage.files import write_file
from rlcourse.training.games import has_two_players

EPISODES = 20
WAITING = "It has not been played yet. Run the command again."
UNEQUAL = (
    "The environment does not repeat an episode from its seed, so the agents did not play the same episodes. "
    "Draw its random numbers from self.np_random, and keep nothing from one episode to the next."
)
UNSEEDED = "An earlier rlcourse did not seed np.random or random, so this is of other episodes. Evaluate it again."


@dataclass
class Summary:
    results: dict[str, Result]  # Everyone's in the folder.
    played: int
    notes: list[str] = field(default_factory=list)


def evaluate_agents(
    source: Path,
    env: str,
    out: Path,
    workers: Workers,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    code: Sequence[Path] = (),
    on_result: Callable[[Result, int], None] = lambda result, total: None,
) -> Summary:
    """The seed and the number of episodes are kept in the folder, so that a late student plays the same episodes."""
    if any(out.glob("[!.]*")) and not (out / RECORD).exists():
        raise RlcourseError(f"{out} holds other files. Give --out a folder of its own.")
    trial = try_env(env)
    with seeded_env(env, 0) as made:
        if has_two_players(made):
            raise RlcourseError(
                f"{env} has two players, so an agent would be scored against itself. Use `rlcourse tournament`, or an "
                "env that plays the opponent within step()."
            )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        earlier = read_evaluation(out)
        entries, ignored = find_entries(source, Path(scratch), out, code, known=earlier.results if earlier else ())
        if not earlier and not any(entry.path for entry in entries):
            raise RlcourseError(f"{source} holds no saved agent. It must be named *.zip: agent.save('agent.zip').")
        with locked(out):
            earlier = read_evaluation(out) or Evaluation(env, secret_seed(), None)  # Another run may have just ended.
            seed = earlier.seed if seed is None else seed
            episodes = episodes or earlier.episodes or EPISODES
            evaluation = Evaluation(env, seed, episodes, trial.digest, earlier.results)
            notes = _carry_over(earlier, evaluation, entries, trial, out)
            doubt = "" if trial.repeats else UNEQUAL

            def write() -> None:
                evaluation.save(out)
                write_table(out, evaluation, str(workers.isolation), doubt)

            todo = []
            for entry in entries:
                result = evaluation.results.setdefault(entry.student, Result(entry.student, remarks=[WAITING]))
                result.name = entry.name or result.name
                if reason := _why_earlier_stands(entry, result):
                    notes.append(f"{entry.student}: {reason}")
                elif entry.problem:
                    evaluation.results[entry.student] = _result(entry, Played(problem=entry.problem), result, workers)
                elif result.played != entry.digest or result.seconds not in (None, workers.limits.seconds):
                    todo.append(entry)
                    continue
                on_result(evaluation.results[entry.student], len(entries))
            write()
            play = functools.partial(play_entry, env=env, seed=seed, episodes=episodes)
            with closing(workers.each(play, todo)) as outcomes:
                for entry, played in outcomes:
                    result = _result(entry, played, evaluation.results[entry.student], workers)
                    if played.clip:
                        write_file(out / result.clip, played.clip)
                    evaluation.results[entry.student] = result
                    write()
                    on_result(result, len(entries))
    if ignored:
        notes.append(f"Ignored, as no student's: {', '.join(ignored)}")
    if doubt:
        notes.append(doubt)
    return Summary(evaluation.results, len(todo), notes)


def _carry_over(earlier: Evaluation, now: Evaluation, entries: list[Entry], trial: Trial, out: Path) -> list[str]:
    """One table holds one test. It can become another only if everyone who has a score takes the new one."""
    scored = {student: result for student, result in earlier.results.items() if result.mean is not None}
    change = _change(earlier, now)
    if not change:
        if not earlier.env_digest and trial.uses_global_generators:
            for result in scored.values():
                result.remarks.append(UNSEEDED)
        return []
    here = {e.student for e in entries if e.student in scored and not _why_earlier_stands(e, scored[e.student])}
    if absent := sorted(scored.keys() - here):
        names = ", ".join(absent[:3]) + (f" and {len(absent) - 3} more" if absent[3:] else "")
        raise RlcourseError(
            f"{out} holds scores {change}, and {names} cannot be played again from this download. "
            "Use the same settings and environment, or another --out. Nothing has changed."
        )
    for student, result in earlier.results.items():
        if result.file:
            now.results[student] = Result(
                student, result.name, remarks=[WAITING], handed=result.handed, replaced=result.replaced
            )
    return [f"{out} held scores {change}, so everyone was played again."] if scored else []


def _change(earlier: Evaluation, now: Evaluation) -> str:
    if earlier.env != now.env:
        return f"for {earlier.env}"
    if earlier.env_digest not in ("", now.env_digest):
        return f"from before {now.env} was changed"
    if earlier.seed != now.seed:
        return "for another --seed"
    if earlier.episodes not in (None, now.episodes):
        return f"for --episodes {earlier.episodes}"
    return ""


def _why_earlier_stands(entry: Entry, earlier: Result) -> str:
    if entry.path is None and earlier.file:
        return " ".join(
            [f"This download has no saved agent, so {earlier.file} from an earlier one stands.", *entry.flags]
        )
    if entry.is_submission and entry.handed != earlier.handed and entry.handed in earlier.replaced:
        return f"This download has an older submission, so {earlier.file or 'the later one'} stands."
    if entry.problem and entry.handed == earlier.handed and earlier.mean is not None:
        return "No --code defines its class this time, so the earlier score stands."
    return ""


def _result(entry: Entry, played: Played, earlier: Result, workers: Workers) -> Result:
    remarks = [remark for remark in (played.problem, played.warning, *entry.flags) if remark]
    result = Result(entry.student, earlier.name, entry.file, played.kind, remarks=remarks, has_clip=bool(played.clip))
    result.handed, result.replaced = entry.handed, earlier.replaced
    if earlier.handed not in ("", entry.handed):
        result.replaced = [*earlier.replaced, earlier.handed]
    # Other failures are quick, and may have been for want of a package that has since been installed.
    if played.returns:
        result.mean, result.played = statistics.fmean(played.returns), entry.digest
        result.low, result.high = interval(played.returns)
    elif played.problem == FAULTS["timeout"]:
        result.played, result.seconds = entry.digest, workers.limits.seconds
    return result
