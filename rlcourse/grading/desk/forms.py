"""What the desk's two forms, for an answer and for a rubric, have in common."""

import json

from werkzeug.datastructures import MultiDict

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.ledger import Entry
from rlcourse.storage.spreadsheets import number

MAX_TEXT = 20_000
Form = MultiDict[str, str]


class NeedsConfirming(RlcourseError):
    """The form is shown again, with a button that sends this message back as `confirmed`."""


def confirm(form: Form, warnings: list[str]) -> None:
    message = " ".join(warnings)
    if message and form.get("confirmed") != message:
        raise NeedsConfirming(message)


def typed_entry(points: str, text: str, lowest: float, highest: float) -> Entry:
    amount = number(points.strip().replace("\N{MINUS SIGN}", "-"))
    if points.strip() and (amount is None or not lowest <= amount <= highest):
        raise RlcourseError(f"{points!r} must be a number from {lowest:g} to {highest:g}. Nothing was saved.")
    text = text.replace("\r\n", "\n")  # A browser sends each new line so.
    if len(text) > MAX_TEXT:
        raise RlcourseError(f"A comment can have {MAX_TEXT:,} characters. Shorten it. Nothing was saved.")
    return Entry(amount, text if text.strip() else "")


def as_typed(points: float | None) -> str:
    return "" if points is None else str(points).removesuffix(".0")


def signature(entry: Entry) -> str:
    """What a form held when it was opened, to tell whether the marker has changed it."""
    return json.dumps([entry.points, entry.text, sorted(entry.ticks)])
