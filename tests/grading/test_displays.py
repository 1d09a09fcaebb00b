"""A marker sees every output that a project was saved with."""

import html
import json
import re

import pytest

from rlcourse.course.catalogue import find_lesson
from rlcourse.grading.classroom.displays import display
from rlcourse.grading.submissions.notebook import NOT_SHOWN, from_json
from rlcourse.grading.submissions.written import slimmed, written_answers
from tests.grading.handing_in import notebook, of_cells
from tests.grading.test_written import PNG
from tests.teaching.at_the_desk import Marker

URL = f"data:image/png;base64,{PNG}"
OUTPUTS = [
    {"text": "10%"},
    {"text": "\r\x1b[1m100%\x1b[0m\n"},
    {"data": {"image/png": PNG, "text/plain": "<Figure size 640x480 with 1 Axes>"}},
    {"data": {"text/html": f'<p>Beside</p><img src="{URL}"><table><tr><td>41.5</td></tr></table>', "text/plain": "x"}},
    {"data": {"text/html": f'<img src="{URL}" alt="a > b">', "text/plain": "It stays up."}},
    {"data": {"text/markdown": "**Bold**", "text/plain": "<IPython.core.display.Markdown object>"}},
    {"ename": "KeyError", "evalue": "3"},
]


def test_the_outputs_of_an_unedited_cell_are_shown_in_order(room):
    def run(data):
        next(cell for cell in data["cells"] if cell["cell_type"] == "code")["outputs"] = OUTPUTS

    room.add("ann.ipynb", notebook(run, lesson="project"))
    for _ in range(2):  # The second time, from the record alone.
        room.grade("project")
        page = Marker(room.out, "ta").open("agent/").partition('class="prose output"')[2].partition("</div>")[0]
        shown = re.sub(r"<[^>]*>", " ", re.sub(r'<img src="[^"]*"( alt="[^"]*")?>', " IMG ", page.removeprefix(">")))
        assert " ".join(shown.split()) == "100% IMG Beside IMG 41.5 IMG It stays up. Bold KeyError: 3"
        assert page.count(URL) == 3 and "<td>41.5</td>" in page
        (room.source / "ann.ipynb").unlink(missing_ok=True)
        room.add("bo.ipynb", of_cells("pass"))


def test_a_projects_digest_is_the_one_that_stored_marks_have():
    lesson = find_lesson("project")
    read = from_json(json.loads(of_cells({"source": "train()", "outputs": OUTPUTS})), "a")
    assert written_answers(lesson, slimmed(lesson, read))["agent"].digest == "2edea35c8b1ce72a"


@pytest.mark.parametrize(
    "page",
    [
        "<script>alert(1)</script><img src=x onerror=alert(1)><img src='//example.org/a'>",
        "<style>body {display: none}</style><div style='position: fixed' id=mark class=panel>a</div>",
        "</div></form><form><input name=score value=3><button>Save</button><a href='javascript:alert(1)'>a</a>",
        "<svg onload=alert(1)><script>alert(1)</script></svg><iframe srcdoc=a></iframe><meta http-equiv=refresh>",
    ],
)
def test_an_output_neither_runs_nor_loads_nor_joins_the_form(page):
    shown = display({"html": page}).replace('<p class="comment">', "")
    assert not re.search(r"</?(script|style|form|input|button|a|svg|iframe|meta)\b", shown)
    assert not re.search(r'<[^>]* (href|style|id|class|on\w+)=| src="(?!data:)', shown)
    assert shown.count("<div") == shown.count("</div")


@pytest.mark.parametrize(
    "forms", [{}, {"html": "<script>draw()</script>"}, {"html": "a<img src=a.png>"}, {"html": "<b>" * 30_000}]
)
def test_what_cannot_be_shown_is_said(forms):
    assert NOT_SHOWN in html.unescape(display(forms))


def test_a_drawing_and_a_video_inside_html_are_shown():
    shown = display({"html": '<svg><circle r="3"/></svg><video><source src="data:video/mp4;base64,AAAA"></video>'})
    assert '<img src="data:image/svg+xml' in shown and '<source src="data:video/mp4' in shown and "only" not in shown
