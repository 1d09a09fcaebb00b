"""The form that edits all of a question's rubric items: what it shows, and saving it."""

import json
from collections import Counter
from typing import NamedTuple

from rlcourse.grading.classroom.ledger import RUBRIC, Entry
from rlcourse.grading.desk.forms import Form, as_typed, confirm, signature, typed_entry
from rlcourse.grading.desk.marking import CONFLICT, Desk
from rlcourse.grading.desk.sheets import Question


class Row(NamedTuple):
    """One item's fields."""

    key: str
    points: str
    text: str
    was: str
    seen: str
    state: str


def shown(desk: Desk, question: Question, unsaved: Form) -> dict[str, object]:
    """Return the template's values. A form that was sent and is `unsaved` comes back as it was."""
    ledger, name = desk.ledger, question.name
    conflicts = {key: ledger.current(RUBRIC, name, key) for key in ledger.rubric_conflicts(name)}
    rows = {}
    for key, item in (dict.fromkeys(conflicts, Entry()) | ledger.rubric(name)).items():
        seen, state = json.dumps(ledger.seen(RUBRIC, name, key)), CONFLICT if key in conflicts else ""
        rows[key] = Row(key, as_typed(item.points), item.text, signature(item), seen, state)
    rows |= {row.key: row for row in _rows(unsaved)}
    ticked = (key for marks in desk.marks(question).values() for given in marks[:1] for key in given.entry.ticks)
    return {"rows": [rows[key] for key in sorted(rows)], "conflicts": conflicts, "used": Counter(ticked)}


def save(desk: Desk, question: Question, form: Form) -> None:
    """Save the items that were changed, and no others: another marker may have changed those since."""
    changes, seen = {}, {}
    for row in _rows(form):
        item = typed_entry(row.points, row.text, -question.points, question.points)
        if signature(item) != row.was or (row.state == CONFLICT and form.get("go") != "back"):
            changes[row.key], seen[row.key] = item if item.text else Entry(), json.loads(row.seen)
    confirm(form, desk.warnings(question, changes))
    for key, item in changes.items():
        desk.save_item(question, key, item, seen[key])


def _rows(form: Form) -> list[Row]:
    return [Row(*fields) for fields in zip(*map(form.getlist, Row._fields))]
