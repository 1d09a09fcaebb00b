"""The form that marks one answer: what it shows, and saving it."""

import itertools
import json
import string

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.ledger import MARK, Entry
from rlcourse.grading.desk.forms import Form, as_typed, confirm, signature, typed_entry
from rlcourse.grading.desk.marking import CHANGED, CONFLICT, Desk, Seat
from rlcourse.grading.desk.sheets import Question, read_sheet


def shown(desk: Desk, question: Question, seat: Seat, unsaved: Form) -> dict[str, object]:
    """Return the template's values. A form that was sent and is `unsaved` comes back as it was."""
    rubric, entry = desk.ledger.rubric(question.name), _saved(desk, question, seat)
    sheet = read_sheet(desk.out, seat.place.student, question)
    seen = desk.ledger.seen(MARK, question.name, seat.place.student)
    fields = {"score": as_typed(entry.points), "comment": entry.text, "item_points": "", "item_text": ""}
    fields |= {"answer": sheet.digest, "out_of": as_typed(question.points), "state": seat.state}
    fields |= {"was": signature(entry), "seen": json.dumps(seen), "own": str(seen.get(desk.marker, 0))}
    fields |= {name: unsaved[name] for name in fields if name in unsaved and name != "own"}
    letters = itertools.chain(string.ascii_lowercase, itertools.repeat(""))
    return {
        "sheet": sheet,
        "fields": fields,
        "rubric": list(zip(letters, rubric.items())),
        "ticks": unsaved.getlist("tick") if unsaved else entry.ticks,
        "unscored": has_ticks_but_no_score(desk, question, seat),
    }


def save(desk: Desk, question: Question, seat: Seat, form: Form) -> None:
    most = question.points
    entry = typed_entry(form["score"], form["comment"], 0, most)._replace(ticks=tuple(form.getlist("tick")))
    item = typed_entry(form["item_points"], form["item_text"], -most, most)
    if item.points is not None and not item.text:
        raise RlcourseError("A rubric item needs its text. Nothing was saved.")
    # Moving to another page saves an edit, but does not confirm a mark that was only looked at.
    confirms = form.get("go", "stay") in ("save", "stay") and form["state"] in (CONFLICT, CHANGED)
    if not (confirms or item.text or signature(entry) != form["was"]):
        return
    own = desk.ledger.seen(MARK, question.name, seat.place.student).get(desk.marker, 0)
    if str(own) != form["own"] and signature(_saved(desk, question, seat)) != signature(entry):
        raise RlcourseError("You saved this answer from another page since. Save again to replace that mark.")
    ticks = set(entry.ticks)
    if item.text:
        key = desk.key_for(question, item)
        confirm(form, desk.warnings(question, {key: item}, but_for=seat.place.student))
        desk.save_item(question, key, item, {})
        ticks.add(key)
    entry = entry._replace(ticks=tuple(sorted(ticks)), answer=form["answer"], out_of=float(form["out_of"]))
    desk.save_mark(question, seat, entry, json.loads(form["seen"]))


def has_ticks_but_no_score(desk: Desk, question: Question, seat: Seat) -> bool:
    if len(seat.given) != 1 or seat.given[0].score is not None:
        return False
    rubric = desk.ledger.rubric(question.name)
    return any(rubric[key].points is not None for key in seat.given[0].entry.ticks if key in rubric)


def _saved(desk: Desk, question: Question, seat: Seat) -> Entry:
    """Return the mark as the form shows it, which has no box for an item that was removed."""
    entry, rubric = seat.given[0].entry if seat.given else Entry(), desk.ledger.rubric(question.name)
    return entry._replace(ticks=tuple(key for key in entry.ticks if key in rubric))
