"""Finding a written answer: everything that the student added between a question and the lesson's next cell."""

import functools
import hashlib
import json
import re
from dataclasses import dataclass, field, replace

from rlcourse.course.lesson import Lesson
from rlcourse.course.notebooks.building import ANSWER_PROMPT, lesson_cells
from rlcourse.grading.submissions.notebook import NOT_SHOWN, Cell, Notebook, from_json

MAX_CHARACTERS, MAX_PICTURE_CHARACTERS = 100_000, 16 * 2**20  # For a cell's text or output, and for its pictures.
MAX_OUTPUTS = 5_000  # For a cell.
_HEADING = r"(?:\*\*|#+ *)?Your answer[*:\s]*\(?`?{}\b`?\)?[*:]*"
_ANY_HEADING = re.compile(r"Your answer\W+\(`\w+`\)")
_WORDS = 15  # So many words at either end identify one of the lesson's cells.


@dataclass
class Written:
    cells: list[Cell] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # Why the marker may not be seeing the answer, or all of it.
    elsewhere: list[Cell] = field(default_factory=list)  # Other text of the student's, which it may refer to.
    fixed_digest: str = ""  # For a whole notebook, where what is shown depends on the lesson's present text.

    def __bool__(self) -> bool:
        return bool(self.cells)

    @property
    def text(self) -> str:
        return "\n\n".join(cell.source for cell in self.cells)

    @property
    def digest(self) -> str:
        content = [
            self.text.split(),
            [(cell.output, cell.pictures) for cell in self.cells if cell.output or cell.pictures],
        ]
        return self.fixed_digest or hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def written_answers(lesson: Lesson, notebook: Notebook) -> dict[str, Written]:
    places = {name: _Place(lesson, notebook, name) for name in lesson.questions if name not in lesson.criteria}
    taken = {index for place in places.values() for index in place.cells}
    answers = {}
    for name, place in places.items():
        answer = answers[name] = Written(_without_blanks(list(place.cells.values())))
        elsewhere = (c for i, c in enumerate(notebook.cells) if i not in taken and not c.is_code)
        answer.elsewhere = _without_blanks([c for c in elsewhere if not _is_lessons(c, _given(lesson))])
        if not answer:
            answer.cells, answer.elsewhere = answer.elsewhere, []
            trouble = "nothing is written under the question" if place.found else "the question was not found"
            if answer:
                answer.doubts.append(f"{trouble}, so the text that was added elsewhere is shown.")
            elif not place.found:
                answer.doubts.append(f"{trouble}, and no text was added anywhere.")
        answer.cells = [_within_limits(cell, answer.doubts) for cell in answer.cells]
        prose = "\n".join(cell.source for cell in answer.cells if not cell.is_code)
        if re.search(r"""(!\[[^\]]*\][(\[]|<img\b[^>]*src=["']?)(?!["']|attachment:)""", prose):
            answer.doubts.append("it links to a picture that is not inside the notebook. Open the student's own files.")
        if any(NOT_SHOWN in cell.output for cell in answer.cells):
            answer.doubts.append("it has an output that only a notebook can show. Open the student's own file.")
        answer.elsewhere = [_within_limits(cell, []) for cell in answer.elsewhere]
    return answers | (dict.fromkeys(lesson.criteria, _whole(lesson, notebook)) if lesson.criteria else {})


def _whole(lesson: Lesson, notebook: Notebook) -> Written:
    """A rubric is marked from the whole notebook. Of the lesson's own text, only the headings are shown."""
    answer, given = Written(), {cell.source.strip() for cell in _given(lesson) if not cell.is_code}
    answer.fixed_digest = Written([replace(cell, pictures=[]) for cell in _without_blanks(notebook.cells)]).digest
    for cell in _without_blanks(notebook.cells):
        if not cell.is_code and cell.source in given:
            cell = Cell("\n".join(re.findall(r"^#+ .*", cell.source, re.M)))
        answer.cells += [_within_limits(cell, answer.doubts)] if cell.source or cell.pictures else []
    if not any(cell.output or cell.pictures or cell.displays for cell in notebook.cells):
        answer.doubts.append("it was saved with no outputs.")
    return answer


def slimmed(lesson: Lesson, notebook: Notebook) -> Notebook:
    """Drop the plots and long outputs that no written answer has, so that a student's record stays small."""
    kept = {cell.source for answer in written_answers(lesson, notebook).values() for cell in answer.cells}
    cells = []
    for cell in notebook.cells:
        if cell.is_code and cell.source.strip() not in kept:
            passes = "".join(re.findall(r"^\w+: \S+ Correct\..*\n", cell.output, re.M))
            cell = replace(cell, output=passes[:MAX_CHARACTERS], pictures=[], displays=[])
        elif cell.pictures and any(cell.source == given.source for given in _given(lesson)):
            cell = replace(cell, pictures=[])
        cells.append(cell)
    return Notebook(cells, notebook.stamp, notebook.data)


class _Place:
    """Where one question is in a notebook, and the cells there, by index, less the lesson's own words."""

    def __init__(self, lesson: Lesson, notebook: Notebook, name: str) -> None:
        given = _given(lesson)
        at = next((index for index, cell in enumerate(given) if cell.role == name), 0)
        self.name, self.all, self.heading = name, notebook.cells, re.compile(_HEADING.format(re.escape(name)), re.I)
        self.before, self.after = given[:at], given[at + 1 :]
        self.own = {index for index, cell in enumerate(self.all) if self._is_marked(cell)}
        self.same_version = notebook.stamp.get("version") == lesson.version
        self.own = self.own or self._by_id()
        starts = sorted(self.own) or self._by_neighbours()
        self.found = bool(starts)
        self.cells = dict(sorted(item for start in starts[:20] for item in self._around(start).items()))

    def _is_marked(self, cell: Cell) -> bool:
        return cell.role == self.name or (not cell.is_code and bool(self.heading.search(cell.source)))

    def _by_id(self) -> set[int]:
        """A built notebook numbers its cells, so a cell that we recognise tells the number of the answer's."""
        steps = [*enumerate(reversed(self.before), 1), *((-step, cell) for step, cell in enumerate(self.after, 1))]
        for step, given in sorted(steps, key=lambda pair: abs(pair[0]))[: None if self.same_version else 2]:
            for cell in self.all:
                if (number := _number(cell)) is not None and _opening(cell.source) == _opening(given.source):
                    found = (i for i, other in enumerate(self.all) if _number(other) == number + step)
                    return {i for i in found if not _reads_like(self.all[i], [*self.before, *self.after])}
        return set()

    def _by_neighbours(self) -> list[int]:
        asked = [i + 1 for i, cell in enumerate(self.all) if _reads_like(cell, self.before[-1:])]
        return asked[:1] or [i for i, cell in enumerate(self.all) if _reads_like(cell, self.after[:1])][:1]

    def _around(self, start: int) -> dict[int, Cell]:
        first = last = start
        while first > 0 and not self._is_boundary(first - 1, self.before):
            first -= 1
        found = {}
        if first > 0 and (typed := self._typed_into_question(self.all[first - 1])):
            found[first - 1] = Cell(typed)
        while last < len(self.all) and not self._is_boundary(last, self.after):
            last += 1
        for index in range(first, min(last + 1, len(self.all))):
            cell, text = self.all[index], self.all[index].source
            # The student may have typed at the top of the lesson's next cell, or an editor may have joined the two.
            following = _find(_words(self.after[0].source)[:_WORDS], text) if self.after else None
            if following and not cell.is_code:
                found[index] = self._cleaned(replace(cell, source=text[: following.start()].rstrip("#* \n")))
                found[index].pictures = cell.pictures if index < last else []
                break
            if index < last:
                found[index] = self._cleaned(cell)
        return found

    def _is_boundary(self, index: int, given: list[Cell]) -> bool:
        return index not in self.own and _is_lessons(self.all[index], given)

    def _typed_into_question(self, cell: Cell) -> str | None:
        """Return what follows the question in its own cell or, if the student wrote in the middle, all of it."""
        typed = self._after_question(cell.source)
        if not (self.same_version and _reads_like(cell, self.before[-1:])):
            return typed
        in_the_middle = len(_words(cell.source)) > len(_words(self.before[-1].source)) + len(_words(typed or ""))
        return cell.source if in_the_middle else typed

    def _after_question(self, text: str) -> str | None:
        ending = _find(_words(self.before[-1].source)[-_WORDS:], text) if self.before else None
        return re.sub(r"^[^\w\s]*", "", text[ending.end() :]).strip() if ending else None

    def _cleaned(self, cell: Cell) -> Cell:
        text = cell.source
        if heading := self.heading.search(text):
            above = self._after_question(text[: heading.start()])
            text = (text[: heading.start()] if above is None else above) + text[heading.end() :]
        return replace(cell, source=text.replace(ANSWER_PROMPT, "").replace(ANSWER_PROMPT.strip("*"), ""))


@functools.cache
def _given(lesson: Lesson) -> list[Cell]:
    return from_json({"cells": lesson_cells(lesson)}, lesson.name).cells if lesson.cells else []


def _is_lessons(cell: Cell, given: list[Cell]) -> bool:
    marked = cell.role or _number(cell) is not None or (not cell.is_code and _ANY_HEADING.search(cell.source))
    return bool(marked) or _reads_like(cell, given)


def _reads_like(cell: Cell, given: list[Cell]) -> bool:
    opening = _opening(cell.source)
    for other in given:
        known = _opening(other.source)
        if known and known == (opening if other.is_code else opening[: len(known)]):
            return True
    return False


def _number(cell: Cell) -> int | None:
    return int(cell.id[5:]) if re.fullmatch(r"cell-[0-9]{3}", cell.id) else None


@functools.lru_cache(maxsize=4096)
def _opening(text: str) -> list[str]:
    return _words(text[:2000])[:_WORDS]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _find(words: list[str], text: str) -> re.Match[str] | None:
    return re.search(r"\W+".join(words), text) if words else None


def _without_blanks(cells: list[Cell]) -> list[Cell]:
    return [replace(cell, source=cell.source.strip()) for cell in cells if cell.source.strip() or cell.pictures]


def _within_limits(cell: Cell, doubts: list[str]) -> Cell:
    pictures = cell.pictures if sum(map(len, cell.pictures)) <= MAX_PICTURE_CHARACTERS else []
    shown = replace(cell, source=cell.source[:MAX_CHARACTERS], output=cell.output[:MAX_CHARACTERS], pictures=pictures)
    shown.displays = _displays_within_limits(cell.displays)
    if shown != cell:
        doubts.append("a cell is too large to show whole. Open the student's own file.")
    return shown


def _displays_within_limits(displays: list[dict[str, str]]) -> list[dict[str, str]]:
    """Text is cut short, and a picture or HTML is left out. The outputs that follow a long one are still shown."""
    kept, text_room, picture_room = [], MAX_CHARACTERS, MAX_PICTURE_CHARACTERS
    for forms in displays[:MAX_OUTPUTS]:
        fitting = {}
        for name, form in forms.items():
            if name in ("text", "markdown") and text_room > 0:
                fitting[name], text_room = form[:text_room], text_room - len(form)
            elif name in ("html", "picture") and len(form) <= picture_room:
                fitting[name], picture_room = form, picture_room - len(form)
        if fitting or not forms:
            kept.append(fitting)
    return kept
