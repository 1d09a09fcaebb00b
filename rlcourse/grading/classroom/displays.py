"""A code cell's saved output as HTML that runs nothing, loads nothing, and cannot restyle the page around it."""

import base64
import re
from collections.abc import Mapping

import nh3
from markupsafe import Markup

from rlcourse.grading.classroom.prose import prose
from rlcourse.grading.submissions.notebook import NOT_SHOWN

MAX_TAGS = 20_000  # The time to parse grows with the square of the nesting.
_TEXT_TAGS = "p div span br hr pre code b strong i em u s sub sup small blockquote h1 h2 h3 h4 h5 h6 ul ol li dl dt dd"
_OTHER_TAGS = "table caption thead tbody tfoot tr th td figure figcaption details summary progress img video source"
_ATTRIBUTES = {
    "*": set(),
    "th": {"colspan", "rowspan"},
    "td": {"colspan", "rowspan"},
    "progress": {"value", "max"},
    "img": {"src", "alt", "width"},
    "video": {"src"},
    "source": {"src"},
}
_MISSING = Markup('<p class="comment">{} Open the student\'s own file.</p>').format(NOT_SHOWN)


def display(forms: Mapping[str, str]) -> Markup:
    """Show one output: its picture, and the richest of its other forms that has any text."""
    page = forms.get("html", "")
    too_large = page.count("<") > MAX_TAGS
    cleaned = "" if too_large else _cleaned(page)
    has_text = bool(re.sub(r"<[^<>]*>", "", _without_alts(cleaned)).strip())
    has_picture = ' src="data:' in cleaned
    parts = []
    if "picture" in forms and not has_picture:
        parts.append(Markup('<img src="{}" alt="A picture that the code drew">').format(forms["picture"]))
    if has_text or has_picture:
        parts.append(Markup(cleaned))
    if not has_text and "markdown" in forms:
        parts.append(prose(forms["markdown"]))
    elif not has_text and "text" in forms:
        parts.append(Markup("<pre>{}</pre>").format(_as_on_a_terminal(forms["text"])))
    if too_large or not parts or ("picture" not in forms and _needs_more(page, cleaned)):
        parts.append(_MISSING)
    return Markup("").join(parts)


def _cleaned(page: str) -> str:
    return nh3.clean(
        _with_drawings_as_pictures(page),
        tags={*_TEXT_TAGS.split(), *_OTHER_TAGS.split()},
        clean_content_tags={"script", "style", "button", "iframe", "title"},
        attributes=_ATTRIBUTES,
        attribute_filter=_if_inside_the_notebook,
        url_schemes={"data"},
        set_tag_attribute_values={"video": {"controls": ""}},
    )


def _if_inside_the_notebook(tag: str, attribute: str, value: str) -> str | None:
    return value if attribute != "src" or value.startswith(("data:image/", "data:video/")) else None


def _with_drawings_as_pictures(page: str) -> str:
    """A browser runs no script in an SVG that is the source of a picture."""
    *pieces, last = page.split("</svg>")
    for index, piece in enumerate(pieces):
        before, found, drawing = piece.partition("<svg")
        if found:
            namespace = "" if "xmlns=" in drawing.partition(">")[0] else ' xmlns="http://www.w3.org/2000/svg"'
            encoded = base64.b64encode(f"<svg{namespace}{drawing}</svg>".encode()).decode()
            pieces[index] = f'{before}<img src="data:image/svg+xml;base64,{encoded}" alt="A drawing">'
    return "".join([*pieces, last])


def _without_alts(cleaned: str) -> str:
    return re.sub(r' alt="[^"]*"', "", cleaned)


def _needs_more(page: str, cleaned: str) -> bool:
    """Is part of it drawn by a script, or kept outside the notebook?"""
    if re.search(r"<(iframe|canvas|object|embed|audio)\b", page, re.I):
        return True
    return cleaned.count("<img") + cleaned.count("<video") > cleaned.count(' src="data:')


def _as_on_a_terminal(text: str) -> str:
    """Drop colour codes, and the states of a progress bar that were written over."""
    lines = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\x08", "", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
