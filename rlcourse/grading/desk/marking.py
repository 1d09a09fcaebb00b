"""One marker's view of a grading folder: whose answers are theirs to mark, and how far they have got."""

import hashlib
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rlcourse.grading.classroom.ledger import MARK, RUBRIC, Entry, Given, Ledger
from rlcourse.grading.classroom.rubric import counts_down
from rlcourse.grading.desk.sheets import CODE, Place, Question, index_path, read_index

CONFLICT, CHANGED, TO_DO, DONE = "conflict", "changed", "to do", "done"


class Seat(NamedTuple):
    """One answer in this marker's queue."""

    key: str  # For its address. It does not give the student away.
    label: str
    place: Place
    given: list[Given]
    state: str


class Desk:
    def __init__(self, out: Path, marker: str, *, share: tuple[int, int] = (1, 1), hide_names: bool = False) -> None:
        self.out, self.marker, self.share, self.hide_names = out, marker, share, hide_names
        self.index, self._written = read_index(out), index_path(out).stat().st_mtime_ns
        self.ledger = Ledger(out, self.index.slug)

    def refresh(self) -> None:
        """Take in other markers' work, and the result of grading again."""
        if (written := index_path(self.out).stat().st_mtime_ns) != self._written:
            self.index, self._written = read_index(self.out), written
        self.ledger.refresh()

    def marks(self, question: Question, rubric: Mapping[str, Entry] | None = None) -> dict[str, list[Given]]:
        """Return the marks by each student's current id. One that was given under that id is the later."""
        marks, former = self.ledger.marks(question.name, question.points, rubric), self.index.former
        moved = {former[student]: given for student, given in marks.items() if student in former}
        return moved | {student: given for student, given in marks.items() if student not in former}

    def seats(self, question: Question) -> list[Seat]:
        """Return this marker's share, and every conflict."""
        marks, seats = self.marks(question), []
        disputed = set(self.ledger.rubric_conflicts(question.name))
        for place in question.queue:
            key, given = hashlib.sha256(place.student.encode()).hexdigest()[:12], marks.get(place.student, [])
            state = _state(place, given, question.points, disputed)
            # By the id alone, so that a late submission moves no one else to another marker.
            if int(key, 16) % self.share[1] == self.share[0] - 1 or state == CONFLICT:
                label = f"Student {key[:6]}" if self.hide_names else f"{place.student} {place.name}".strip()
                seats.append(Seat(key, label, place, given, state))
        is_shuffled = self.hide_names and question.kind != CODE  # The alphabet would give names away.
        return sorted(seats, key=lambda seat: seat.key) if is_shuffled else seats

    def progress(self, question: Question) -> Counter[str]:
        return Counter(seat.state for seat in self.seats(question))

    def save_mark(self, question: Question, seat: Seat, entry: Entry, seen: Mapping[str, int]) -> None:
        self.ledger.put(self.marker, MARK, question.name, seat.place.student, entry, seen)

    def key_for(self, question: Question, item: Entry) -> str:
        """Keys sort in the order that the items were made. A form that is sent twice makes its item once."""
        same = (key for key, other in self.ledger.rubric(question.name).items() if other == item)
        return next(same, f"{time.time_ns():020}-{self.marker}")

    def save_item(self, question: Question, key: str, item: Entry, seen: Mapping[str, int]) -> None:
        self.ledger.put(self.marker, RUBRIC, question.name, key, item, seen)

    def warnings(self, question: Question, changes: Mapping[str, Entry], but_for: str = "") -> list[str]:
        """Say what these changes to the rubric would do to marks that were given, beyond moving them by an item."""
        old = self.ledger.rubric(question.name)
        new = {key: item for key, item in {**old, **changes}.items() if item.text}
        before, after = self.marks(question), self.marks(question, new)
        bare = unmarked = moved = 0
        for student in before.keys() - {but_for}:
            for was, now in zip(before[student][:1], after[student]):
                bare += bool(old.keys() & was.entry.ticks) and not new.keys() & was.entry.ticks
                unmarked += was.score is not None and now.score is None
                moved += was.score is not None and was.score != now.score
        steps, warnings = [item.points for item in new.values() if item.points is not None], []
        down = counts_down(steps)
        if moved and steps and down != self.ledger.counts_down(question.name):
            way = f"down from {question.points:g}" if down else "up from 0"
            warnings.append(f"The whole rubric would count {way}, which changes the score of {_answers(moved)}.")
        if bare:
            warnings.append(f"This removes the only tick of {_answers(bare)}.")
        if unmarked:
            warnings.append(f"{_answers(unmarked)} would have no score, and go back to the queue.")
        return warnings


def _answers(count: int) -> str:
    return "1 answer" if count == 1 else f"{count} answers"


def _state(place: Place, given: list[Given], most: float, disputed: set[str]) -> str:
    if place.settled:
        return DONE
    if len(given) > 1:
        return CONFLICT
    if not given or given[0].score is None:
        return TO_DO
    entry = given[0].entry
    if entry.answer != place.answer or entry.out_of not in (None, most):
        return CHANGED
    return TO_DO if disputed.intersection(entry.ticks) else DONE
