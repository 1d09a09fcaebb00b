"""The marks and rubric items that were given at the desk: one file for each marker, in the folder's marks/.

A marker writes only their own file, so markers can work at once, or apart and then exchange files. Each entry counts
the edits that its writer had seen from every marker (a version vector). It replaces the entries that it had seen. Two
that differ, and had not seen each other, are a conflict. No clock is needed.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.records import file_stem
from rlcourse.grading.classroom.rubric import counts_down, ticked_score
from rlcourse.storage.files import write_file
from rlcourse.storage.text import read_versioned_json

MARKS_FORMAT = 2
MARK, RUBRIC = "marks", "rubric"
Seen = dict[str, int]


class Entry(NamedTuple):
    """A student's mark, or a rubric item."""

    points: float | None = None  # A mark's typed score, or what a rubric item adds.
    text: str = ""
    ticks: tuple[str, ...] = ()  # A mark's rubric items.
    answer: str = ""  # The digest of the answer that a mark was given for.
    out_of: float | None = None  # What the question was worth then.
    zero_is_full: bool = False  # In format 1, an item worth 0 among deductions was the way to tick full marks.


class Given(NamedTuple):
    """What a mark comes to, with its rubric items as they are now."""

    marker: str
    score: float | None
    comment: str
    entry: Entry


class Ledger:
    def __init__(self, out: Path, slug: str) -> None:
        self.folder, self.slug = out / "marks", slug
        # By kind and question, then by student or rubric item, then by marker.
        self._entries: dict[tuple[str, str], dict[str, dict[str, tuple[Entry, Seen]]]] = {}
        self._read: dict[Path, tuple[int, int]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in the files that are new or have changed."""
        for path in sorted(self.folder.glob("[!.]*.json")):
            if self._read.get(path) != (stamp := _stamp(path)):
                self._take_in(path)
                self._read[path] = stamp

    def questions(self) -> set[str]:
        return {question for kind, question in self._entries if kind == MARK}

    def keys(self, kind: str, question: str) -> list[str]:
        return list(self._entries.get((kind, question), {}))

    def seen(self, kind: str, question: str, key: str) -> Seen:
        return {marker: seen[marker] for marker, (_, seen) in self._versions(kind, question, key).items()}

    def current(self, kind: str, question: str, key: str) -> dict[str, Entry]:
        """Return the entries that nothing has replaced, by marker."""
        versions = self._versions(kind, question, key)
        return {
            marker: entry
            for marker, (entry, seen) in sorted(versions.items())
            if not any(
                other != marker and later.get(marker, 0) >= seen[marker] for other, (_, later) in versions.items()
            )
        }

    def rubric(self, question: str) -> dict[str, Entry]:
        """An item with no text has been removed. Of one in conflict, this has a version that was not removed."""
        versions = {key: self.current(RUBRIC, question, key).values() for key in sorted(self.keys(RUBRIC, question))}
        chosen = {
            key: max(entries, key=lambda e: (bool(e.text), e.points or 0, e.text), default=Entry())
            for key, entries in versions.items()
        }
        return {key: entry for key, entry in chosen.items() if entry.text}

    def counts_down(self, question: str) -> bool:
        return counts_down(item.points for item in self.rubric(question).values())

    def rubric_conflicts(self, question: str) -> list[str]:
        return [key for key in self.keys(RUBRIC, question) if len({*self.current(RUBRIC, question, key).values()}) > 1]

    def marks(self, question: str, most: float, rubric: Mapping[str, Entry] | None = None) -> dict[str, list[Given]]:
        """Return each student's marks, highest first. More than one is a conflict. Give a `rubric` to try it out."""
        rubric, found = self.rubric(question) if rubric is None else rubric, {}
        down = counts_down(item.points for item in rubric.values())
        for student in self.keys(MARK, question):
            given = [_given(*item, rubric, most, down) for item in self.current(MARK, question, student).items()]
            distinct = {(mark.score, mark.comment): mark for mark in given}
            found[student] = sorted(distinct.values(), key=lambda mark: (mark.score is None, -(mark.score or 0)))
        return found

    def put(self, marker: str, kind: str, question: str, key: str, entry: Entry, seen: Mapping[str, int]) -> None:
        """Save an entry, in place of those that the marker had `seen`. It is on the disk when this returns."""
        versions = self._entries.setdefault((kind, question), {}).setdefault(key, {})
        before = dict(versions)
        own = versions[marker][1] if marker in versions else {}
        counts = {name: max(own.get(name, 0), seen.get(name, 0)) for name in {*own, *seen}}
        versions[marker] = entry, counts | {marker: own.get(marker, 0) + 1}
        try:
            self._write(marker)
        except RlcourseError:
            self._entries[kind, question][key] = before
            raise

    def path(self, marker: str) -> Path:
        return self.folder / f"{file_stem(marker)}.json"

    def _versions(self, kind: str, question: str, key: str) -> dict[str, tuple[Entry, Seen]]:
        return self._entries.get((kind, question), {}).get(key, {})

    def _write(self, marker: str) -> None:
        rows = [
            {"kind": kind, "question": question, "key": key, **mine[0]._asdict(), "seen": mine[1]}
            for (kind, question), by_key in self._entries.items()
            for key, versions in by_key.items()
            if (mine := versions.get(marker))
        ]
        text = json.dumps({"format": MARKS_FORMAT, "lesson": self.slug, "marker": marker, "entries": rows})
        self._read[self.path(marker)] = _stamp(write_file(self.path(marker), text))

    def _take_in(self, path: Path) -> None:
        remedy = "Copy it again from its marker, or move it out of that folder."
        data = read_versioned_json(path, MARKS_FORMAT, remedy)
        if data.get("lesson") != self.slug:
            raise RlcourseError(f"{path} holds marks for {data.get('lesson')}, and not for {self.slug}. {remedy}")
        try:
            marker = str(data["marker"])
            for row in data["entries"]:
                points = None if row["points"] is None else float(row["points"])
                if not math.isfinite(points or 0):
                    raise ValueError(points)
                entry = Entry(points, str(row["text"]), tuple(map(str, row["ticks"])), str(row["answer"]))
                entry = entry._replace(out_of=row.get("out_of") and float(row["out_of"]))
                entry = entry._replace(zero_is_full=bool(row.get("zero_is_full", row["kind"] == MARK)))
                seen = {str(name): int(count) for name, count in row["seen"].items()}
                versions = self._entries.setdefault((row["kind"], row["question"]), {}).setdefault(str(row["key"]), {})
                if seen[marker] > (versions[marker][1][marker] if marker in versions else 0):  # Else an older copy.
                    versions[marker] = entry, seen
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise RlcourseError(f"{path} is damaged. {remedy}") from error


def _given(marker: str, entry: Entry, rubric: Mapping[str, Entry], most: float, down: bool) -> Given:
    """A typed score stands. Otherwise the ticks give it."""
    ticked = [item for key, item in rubric.items() if key in entry.ticks]
    steps = [item.points for item in ticked if item.points is not None]
    if entry.zero_is_full and entry.points is None and down and steps and not any(steps):
        entry = entry._replace(points=most)
    score = ticked_score(steps, most, down=down) if entry.points is None else entry.points
    lines = [item.text + (f" ({item.points:+g})" if item.points and entry.points is None else "") for item in ticked]
    comment = "\n".join(filter(None, [*lines, entry.text]))
    return Given(marker, None if score is None else round(min(most, max(0.0, score)), 6), comment, entry)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
