"""A comparison's table, for a spreadsheet or a paper."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}


class Row(NamedTuple):
    env: str
    agent: str
    seeds: int
    steps: int  # In its longest run.
    iqm: float
    low: float
    high: float
    worst: float
    best: float
    settings: str


def csv_rows(rows: Sequence[Row]) -> list[Sequence[object]]:
    """Scores are written to eight digits, since a float would be rounded to four places, and a small one lost."""
    return [Row._fields, *([f"{cell:.8g}" if isinstance(cell, float) else cell for cell in row] for row in rows)]


def latex(rows: Sequence[Row], score_meaning: str) -> str:
    """Return a tabular that needs no package."""
    lines = [f"% Interquartile mean (IQM) of {' '.join(score_meaning.split())}.", r"\begin{tabular}{llrrrr}", r"\hline"]
    lines.append(r"Environment & Agent & Seeds & Steps & IQM & 95\% interval \\")
    env = None
    for row in rows:
        if row.env != env:
            lines.append(r"\hline")
        names = [_text(row.env) if row.env != env else "", _text(row.agent)]
        scores = [f"${_number(row.iqm)}$", f"$[{_number(row.low)}, {_number(row.high)}]$"]
        lines.append(" & ".join([*names, str(row.seeds), f"{row.steps:,}", *scores]) + r" \\")
        env = row.env
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


def rounded(score: float) -> str:
    """Four digits, but 12345 and not 1.234e+04."""
    return f"{score:.0f}" if 1e3 <= abs(score) < 1e9 else f"{score:.4g}"


def _number(score: float) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", rounded(score))


def _text(text: str) -> str:
    return "".join(_ESCAPES.get(character) or _letter(character) for character in text)


def _letter(character: str) -> str:
    """Labels such as "γ=0.9" are common, and pdfLaTeX has Greek only in maths."""
    greek = re.fullmatch(r"GREEK SMALL LETTER (?!OMICRON)(\w+)", unicodedata.name(character, ""))
    return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$" if greek else character
