"""A written answer reaches the marker whole, or the student is flagged."""

import json

import pytest

from rlcourse.course.catalogue import find_lesson
from rlcourse.grading.submissions.notebook import from_json
from rlcourse.grading.submissions.written import written_answers
from tests.grading.handing_in import COURSE, notebook
from tests.helpers import FIXTURES

HEADING, PROMPT = "**Your answer** (`why`):", "*Double-click here, and replace this line with a few sentences.*"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def text(source, **more):
    return {"cell_type": "markdown", "source": source, "metadata": {}, "id": "theirs", **more}


def answering(own, below=(), above=(), *, strip=()):
    """The notebook with `own` in the answer's cell (None deletes it), and cells added round it."""
    data = json.loads(notebook(why=own or ""))
    at = next(
        i for i, cell in enumerate(data["cells"]) if cell["metadata"].get("nbgrader", {}).get("grade_id") == "why"
    )
    data["cells"][at : at + 1] = [*above, *([] if own is None else [data["cells"][at]]), *below]
    data["cells"] = [{key: value for key, value in cell.items() if key not in strip} for cell in data["cells"]]
    return data


def found(data):
    return written_answers(find_lesson("sums", COURSE), from_json(data, "a"))["why"]


@pytest.mark.parametrize("strip", [(), ("metadata",), ("metadata", "id")])
@pytest.mark.parametrize(
    ("own", "below", "above", "expected"),
    [
        (f"{HEADING}\n\n### One\n\nA.\n\n## Two\n\nB.", [], [], "### One\n\nA.\n\n## Two\n\nB."),
        ("I replaced the whole cell.", [], [], "I replaced the whole cell."),
        (f"{HEADING}\nA.\n```python\n# count\n1 + 1\n```\nB.", [], [], "A.\n```python\n# count\n1 + 1\n```\nB."),
        (f"{HEADING} A.", [text("B."), text("# C")], [], "A.\n\nB.\n\n# C"),
        (f"{HEADING}\n\n{PROMPT}", [text("Below.")], [text("Above.")], "Above.\n\nBelow."),
        (f"Before it.\n{HEADING}", [], [], "Before it."),
        (f"{HEADING}\n**Bold** first.", [], [], "**Bold** first."),
        (None, [text("A cell of my own.")], [], "A cell of my own."),
        (f"{HEADING}\n\n{PROMPT}", [], [], ""),
    ],
)
def test_everything_between_the_question_and_the_next_cell(own, below, above, expected, strip):
    answer = found(answering(own, below, above, strip=strip))
    assert (answer.text, answer.doubts) == (expected, [])


def test_text_typed_into_the_lessons_own_cells():
    data = answering(f"{HEADING}\n\n{PROMPT}")
    data["cells"][-4]["source"] += "\n\nAfter the question."
    data["cells"][-2]["source"] = "Before the next.\n\n" + data["cells"][-2]["source"]
    assert found(data).text == "After the question.\n\nBefore the next."


def test_code_outputs_and_pictures_reach_the_marker(room):
    outputs = [{"output_type": "stream", "text": ["<b>7"]}, {"output_type": "display_data", "data": {"image/png": PNG}}]
    pasted = text("![](attachment:a.png)", attachments={"a.png": {"image/png": PNG}})
    below = [text("print(7)", cell_type="code", outputs=outputs), pasted, text(f"![](data:image/png;base64,{PNG})")]
    room.add("a.ipynb", json.dumps(answering(HEADING, below)))
    room.add("b.ipynb", json.dumps(answering(f"{HEADING} See ![](plot.png)")))
    for _ in range(2):  # The second time, from the record alone.
        room.grade()
        page = room.page("questions/why.html")
        assert (
            page.count(f'<img src="data:image/png;base64,{PNG}"') == 3 and "print(7)" in page and "&lt;b&gt;7" in page
        )
        assert room.rows["a"]["flags"] == "" and "not inside the notebook" in room.rows["b"]["flags"]
        (room.source / "a.ipynb").unlink(missing_ok=True)


def test_an_answer_somewhere_else_is_shown_and_flagged():
    data = answering(f"{HEADING}\n\n{PROMPT}")
    data["cells"].append(text("My answer, at the very end."))
    assert found(data).text == "My answer, at the very end." and "added elsewhere" in found(data).doubts[0]
    assert "not found" in found({"cells": []}).doubts[0]


def test_an_answer_that_changes_after_it_was_marked_is_flagged_until_it_is_marked_again(room):
    room.add("a.ipynb", notebook(why=f"{HEADING} First."))
    room.grade()
    room.adjust("a,why,1,")
    room.add("a.ipynb", notebook(why=f"{HEADING} Second."))  # The marker has only seen the first.
    for _ in range(2):
        assert room.grade() == {"a": "unsettled"} and "changed since it was marked" in room.rows["a"]["flags"]
    room.adjust("a,why,1,Read again.")
    assert room.grade() == {"a": "8"} and room.rows["a"]["flags"] == ""


def test_an_export_says_that_questions_are_unmarked(room):
    for name in ("a_11_901_hw.ipynb", "b_14_902_hw.ipynb"):
        room.add(name, notebook())
    for rows, words in [([], "why is unmarked"), (["11,why,3,"], "still unmarked for 1")]:
        room.adjust(*rows)
        room.grade(gradebook=FIXTURES / "canvas.csv", column="Sums homework")
        assert words in " ".join(room.summary.notes)
    room.adjust("11,why,3,", "14,why,0,")
    room.grade(gradebook=FIXTURES / "canvas.csv", column="Sums homework")
    assert "unmarked" not in " ".join(room.summary.notes)
