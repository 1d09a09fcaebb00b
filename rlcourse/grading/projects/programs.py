"""A student's notebook or script as a list of steps, and the code that a class needs at one of them."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from rlcourse.errors import RlcourseError
from rlcourse.grading.projects.effects import Definitions, changed_by, definitions_in, reached
from rlcourse.grading.projects.saves import UNKNOWN, Save, assigned_in, saves_in, text_of
from rlcourse.grading.submissions.notebook import Cell, Notebook
from rlcourse.grading.submissions.slicing import find_definition
from rlcourse.grading.submissions.statements import Statement, statements, written_files

MAX_STATEMENTS = 5_000
_MAIN = ("__name__ == '__main__'", "'__main__' == __name__")
_DRAWS = re.compile(r"\b(random|rng)\.(?!seed|default_rng|RandomState|Random|Generator)\w+\(|\)\.(normal|uniform)\(")


@dataclass
class Code:
    """What to run for a class. An agent keeps the class that made it, but reads each global as it is later."""

    before_making: list[str] = field(default_factory=list)
    after_making: list[str] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)
    unsure: list[str] = field(default_factory=list)  # Globals whose values these statements may not give.


@dataclass
class Step:
    statement: Statement
    tree: ast.Module
    reaches: set[str]  # The functions and classes that it may call.
    changes: set[str]
    saves: list[Save]


class Program:
    def __init__(self, cells: list[str], modules: dict[str, str], *, is_main: bool = True) -> None:
        self.modules = modules
        self.steps: list[Step] = []
        texts: dict[str, str] = {}
        imported: set[str] = set()
        defined: Definitions = {}
        for statement, tree in _parsed(cells, is_main):
            if len(self.steps) == MAX_STATEMENTS:
                raise RlcourseError(f"It has more than {MAX_STATEMENTS:,} statements, which is the limit.")
            known = self.modules_at(len(self.steps)) if statement.imports else {}
            for module in sorted(path for path in known if path.partition("/")[0] in statement.imports):
                for _, part in _parsed([known[module]], is_main=False):
                    defined = {**defined, **definitions_in(part)}
            defined = {**defined, **definitions_in(tree)}
            if statement.kind == "import":
                imported |= statement.binds
            saves = list(saves_in(tree, texts, defined))
            changes = changed_by(tree, defined, imported)
            self.steps.append(Step(statement, tree, set(reached(tree, defined)), changes, saves))
            value = UNKNOWN
            match tree.body:
                case [ast.Assign(targets=[ast.Name()]) as assignment]:
                    value = text_of(assignment.value, texts)
            texts |= dict.fromkeys(assigned_in(tree), value) | dict.fromkeys(changes, UNKNOWN)

    def modules_at(self, end: int) -> dict[str, str]:
        return self.modules | written_files([step.statement.source for step in self.steps[:end]])

    def defines(self, kind: str, end: int) -> bool:
        """Is the class, as it is at `end`, written in this file?"""
        binding = [step for step in self.steps[:end] if kind in step.statement.binds]
        return bool(binding) and kind in definitions_in(binding[-1].tree)

    def making(self, kind: str, saved: int, variable: str) -> list[int]:
        """Return the steps at which the agent that is saved at step `saved` may have been made."""
        makers = [index for index, step in enumerate(self.steps[: saved + 1]) if kind in step.reaches]
        binders = [index for index, step in enumerate(self.steps[: saved + 1]) if variable in step.statement.binds]
        if binders and binders[-1] in makers:
            return binders[-1:]
        return [saved] if saved in makers or not makers else makers

    def code(self, kind: str, made: int, saved: int) -> Code | None:
        """Return the code of an agent that was made and saved at these steps, or None if the class is not there."""
        if not self.defines(kind, made + 1):
            return self._imported_code(kind, made, saved)
        # A class that is defined again is another class.
        again = next((i for i in range(made + 1, saved) if kind in self.steps[i].statement.binds), saved)
        later = [step for step in self.steps[again:saved] if kind not in step.statement.binds | step.statement.changes]
        steps = [*self.steps[:again], *later]
        first, last = (find_definition(kind, _notebook(part), self.modules) for part in (self.steps[:made], steps))
        code = Code([statement.source for statement in first.statements], [], first.modules | last.modules)
        done = Counter(code.before_making)
        for statement in last.statements:
            done[statement.source] -= 1
            if done[statement.source] < 0:
                code.after_making.append(statement.source)
        code.unsure = sorted(_unsure([*first.statements, *last.statements], [*steps, *self.steps[saved : saved + 1]]))
        return code

    def _imported_code(self, kind: str, made: int, saved: int) -> Code | None:
        """Importing a module runs all of it, apart from what is under `if __name__ == "__main__"`."""
        modules = self.modules_at(made)
        for step in reversed(self.steps[: made + 1]):
            for name in sorted(path for path in modules if path.partition("/")[0] in step.statement.imports):
                others = {path: text for path, text in modules.items() if path != name}
                if not re.search(rf"\bclass +{re.escape(kind)}\b", modules[name]):
                    continue
                home = Program([modules[name]], others, is_main=False)
                if code := home.code(kind, len(home.steps), len(home.steps)):
                    changed = {name for step in self.steps[: saved + 1] for name in step.changes}
                    code.unsure = sorted({*code.unsure, *(changed & names_used(statements(code.before_making)))})
                    return code
        return None


def names_used(needed: list[Statement]) -> set[str]:
    return {name for statement in needed for name in statement.binds | statement.uses_now | statement.uses_later}


def _unsure(needed: list[Statement], steps: list[Step]) -> set[str]:
    """Return the globals that are drawn at random, or are last changed by a step that is not run again."""
    used, sources = names_used(needed), {statement.source for statement in needed}
    unsure: set[str] = set()
    for step in steps:
        statement = step.statement
        if statement.source not in sources:
            unsure |= statement.binds | step.changes
        elif statement.kind != "definition" and _DRAWS.search(statement.source):
            unsure |= statement.binds | statement.changes
        elif statement.kind != "maybe":
            unsure -= statement.binds
    return unsure & used


def _notebook(steps: list[Step]) -> Notebook:
    return Notebook([Cell(step.statement.source, is_code=True) for step in steps])


def _parsed(cells: list[str], is_main: bool) -> Iterator[tuple[Statement, ast.Module]]:
    for cell in cells:
        if written_files([cell]):
            yield Statement(cell), ast.Module([], [])
            continue
        for statement in statements([cell]):
            if statement.kind == "broken":
                continue
            with warnings.catch_warnings(action="ignore"):  # A student's "\d" is not the instructor's concern.
                tree = ast.parse(statement.source)
            match tree.body:
                case [ast.If() as guard] if ast.unparse(guard.test) in _MAIN:
                    yield from _parsed(list(map(ast.unparse, guard.body if is_main else guard.orelse)), is_main)
                case _:
                    yield statement, tree
