"""Choosing the code of a student's own class as it stood when their agent was saved.

A saved agent holds no code, so this reads each notebook or script as if it was run from top to bottom.
"""

from collections import Counter
from dataclasses import dataclass

from rlcourse.grading.projects.programs import Code, Program, names_used
from rlcourse.grading.projects.saves import Fit
from rlcourse.grading.submissions.statements import statements

MAX_VERSIONS = 40  # That are compared.


@dataclass
class _Moment:
    program: Program
    made: int
    saved: int
    fit: Fit = Fit.RENAMED


def code_at_save(kind: str, files: dict[Program, str]) -> tuple[Code | None, list[str]]:
    """Return the agent's code, and a flag for each doubt.

    `files` has the path from each program to the agent's file. The likeliest program comes last.
    """
    programs = list(files)
    moments = [
        _Moment(program, made, saved, save.fit(files[program]))
        for program in programs
        for saved, step in enumerate(program.steps)
        for save in step.saves
        for made in program.making(kind, saved, save.variable)
        if kind in program.steps[made].reaches or program.defines(kind, made + 1)
    ]
    likeliest = _likeliest(moments)
    versions = _versions(kind, likeliest[-MAX_VERSIONS:])
    flags = []
    if versions:
        differing = _differing(versions)
        doubt = "It cannot be told which save wrote this file, and {} changed between them. The last was assumed."
        if len(likeliest) > MAX_VERSIONS:
            flags.append(f"The code saves agents in more than {MAX_VERSIONS} places. The last was assumed.")
    else:
        ends = [_Moment(program, len(program.steps), len(program.steps)) for program in programs]
        versions = _versions(kind, ends[-MAX_VERSIONS:])
        if not versions:
            return None, []
        differing = _differing(versions) | _set_twice(versions[-1], programs)
        doubt = "No code that was handed in saves this agent, and it sets {} more than once. The last was assumed."
    if differing:
        flags.append(doubt.format(", ".join(sorted(differing))))
    if unsure := ", ".join(versions[-1].unsure):
        flags.append(
            f"The class uses {unsure}, whose value at the save cannot be told from the code, and is not in the saved "
            "file. The agent may not play as it did for the student."
        )
    return versions[-1], flags


def _likeliest(moments: list[_Moment]) -> list[_Moment]:
    """Return the saves that may have written the file, with the likeliest last."""
    enough = min(Fit.POSSIBLE, max((moment.fit for moment in moments), default=Fit.RENAMED))
    return sorted((moment for moment in moments if moment.fit >= enough), key=lambda moment: moment.fit)


def _versions(kind: str, moments: list[_Moment]) -> list[Code]:
    found = (moment.program.code(kind, moment.made, moment.saved) for moment in moments)
    return [code for code in found if code]


def _differing(versions: list[Code]) -> set[str]:
    """Return the names that are not defined alike in every version."""
    histories = [_history(code) for code in versions]
    names = {name for history in histories for name in history}
    return {name for name in names if any(history.get(name) != histories[0].get(name) for history in histories)}


def _history(code: Code) -> dict[str, list[str]]:
    history = {f"{name}.py": [text] for name, text in code.modules.items()}
    for statement in statements([*code.before_making, *code.after_making]):
        for name in statement.binds | statement.changes or {statement.source}:
            sources = history.setdefault(name, [])
            if statement.kind == "maybe" or sources[-1:] != [statement.source]:
                sources.append(statement.source)
    return history


def _set_twice(code: Code, programs: list[Program]) -> set[str]:
    used = names_used(statements(code.before_making))
    twice: set[str] = set()
    for program in programs:
        setters = {step.statement.source: step for step in program.steps if step.statement.kind != "import"}
        counts = Counter(name for step in setters.values() for name in step.statement.binds | step.changes)
        twice |= {name for name in used if counts[name] > 1}
    return twice
