"""Which column of a gradebook an import fills. A mark goes only where it was sent."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from rlcourse.errors import RlcourseError
from rlcourse.grading.platforms.platform import EXCUSED, Column, Gradebook
from rlcourse.storage.spreadsheets import number

Written = dict[str, dict[str, list[float]]]  # The marks that a folder has ever exported, by heading and student.
_FOR_A_TOTAL = {"term", "total", "overall", "course", "coursework", "final", "grade", "mark", "score", "points"}


def lesson_column(
    book: Gradebook, wanted: str | None, titles: Sequence[str], others: Collection[str], written: Written
) -> Column:
    """`titles` are the lesson's slug and title, and `others` those of the other lessons."""

    def fit(column: Column, names: Collection[str]) -> int:
        return max((len(name) for name in names if _has_words(column.title, name)), default=0)

    def guess() -> list[Column]:
        exact = [column for column in book.columns if _words(column.title) in map(_words, titles)]
        # "Build DQN" has the word "DQN" in it, and belongs to another lesson.
        likely = [column for column in book.columns if fit(column, titles) > fit(column, others)]
        lone = [column for column in book.columns if len(book.columns) == 1 and not fit(column, others)]
        return exact or likely or lone

    return _choose(book, wanted, guess, written)


def total_column(book: Gradebook, wanted: str | None, written: Written) -> Column:
    def guess() -> list[Column]:
        likely = [column for column in book.columns if set(_words(column.title)) <= _FOR_A_TOTAL]
        likely = [column for column in likely if _words(column.title) != ["final"]]  # That is an exam.
        usable = [column for column in likely if not column.trouble]
        return book.columns if book.platform.has_one_assignment else usable or likely

    return _choose(book, wanted, guess, written)


def columns_about(book: Gradebook, titles: Sequence[str]) -> list[Column]:
    return [column for column in book.columns if any(_has_words(column.title, title) for title in titles)]


def is_ours(book: Gradebook, column: Column, row: int, written: Written) -> bool:
    """Does this cell hold a mark that came from this folder?"""
    earlier = written.get(book.header[column.position], {}).get(book.members[row].id, [])
    return number(book.rows[row][column.position]) in earlier


def _choose(book: Gradebook, wanted: str | None, guess: Callable[[], list[Column]], written: Written) -> Column:
    headings: Mapping[Column, str] = {column: book.header[column.position] for column in book.columns}
    named = []
    if wanted:
        named = [c for c, heading in headings.items() if wanted.casefold() in (heading.casefold(), c.title.casefold())]
        found = named or [column for column, heading in headings.items() if _has_words(heading, wanted)]
    else:
        found = [column for column, heading in headings.items() if heading in written] or guess()
    if len(found) != 1:
        listed = "; ".join(headings.values())
        raise RlcourseError(f"Say which column of {book.path} is to be filled, with --column. It has: {listed}")
    column = found[0]
    if column.trouble:
        raise RlcourseError(f"The column {headings[column]} of {book.path} cannot be filled. {column.trouble}")
    empty = (*book.platform.no_mark, *EXCUSED)
    marked = [row for row in book.members if book.rows[row][column.position].lower() not in empty]
    others = [row for row in marked if not is_ours(book, column, row, written)]
    if others and not named:
        example = f"{book.rows[others[0]][column.position]} for {book.members[others[0]].name or 'a student'}"
        raise RlcourseError(
            f"The column {headings[column]} of {book.path} holds marks that did not come from this folder, such as "
            f'{example}. To replace them, give --column "{column.title}". Otherwise give the right column with '
            "--column. Nothing has changed."
        )
    return column


def _has_words(heading: str, words: str) -> bool:
    return bool(_words(words)) and f" {' '.join(_words(words))} " in f" {' '.join(_words(heading))} "


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
