"""Two markers mark a class by keyboard in a real browser, and their desks are killed."""

import re
import subprocess
import sys

from playwright.sync_api import expect

from rlcourse.grading.term.writing import write_term
from tests.full.conftest import photograph
from tests.grading.conftest import room  # noqa: F401
from tests.grading.handing_in import notebook, of_cells
from tests.teaching.test_desk_edits import COMMENT

ATTACK = """<script>document.title = "ran"</script><img src="http://127.0.0.1:9/a" onerror="document.title = 'ran'">
![b](http://127.0.0.1:9/b) $\\text{<img src=c onerror=alert(1)>}$"""
BROKEN_WORDS = """() => [...document.querySelectorAll("td, td *")].flatMap(cell => [...cell.childNodes])
    .filter(node => node.nodeType == Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/\\w+/g)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1 || range.getBoundingClientRect().right > innerWidth;
    }).map(word => word[0]))"""
LABEL_EDGES = """() => [...document.querySelectorAll(".histogram b")]
    .filter(label => label.checkVisibility({visibilityProperty: true}))
    .map(label => {
        const range = new Range();
        range.selectNodeContents(label);
        return [range.getBoundingClientRect().left, range.getBoundingClientRect().right];
    })"""


def start_desk(folder, marker, share):
    command = [sys.executable, "-m", "rlcourse", "mark", folder, "--no-open", "--marker", marker, "--share", share]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    return server, re.search(r"http://\S+", server.stdout.readline())[0]


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def test_every_mark_survives_a_kill_and_reaches_the_feedback(room, page, tmp_path):  # noqa: F811
    for number in range(10):
        room.add(f"s{number}.ipynb", notebook(why=f"Answer {number}: $G_t = \\sum_k \\gamma^k R_k$.\n\n{ATTACK}"))
    room.grade(course=room.course)
    desks = {marker: start_desk(room.out, marker, share) for marker, share in [("one", "1/2"), ("two", "2/2")]}
    requested, expected = [], {}
    page.on("request", lambda request: requested.append(request.url))
    try:
        for marker, (_, address) in desks.items():
            page.goto(address)
            expect(page.locator("a[autofocus]")).to_be_focused()
            press(page, "Enter")
            while page.locator("#answer").count():
                student = page.locator("#answer h2").inner_text()
                expect(page.locator("#answer math").first).to_be_visible()
                assert "<script>" in page.locator("#answer").inner_text() and page.title() != "ran"
                if not expected:
                    page.keyboard.type("+-0.5")
                    page.keyboard.press("Tab")
                    page.keyboard.type("Needs an example")
                    press(page, "Enter")
                    photograph(page, "desk")
                elif len(expected) % 2:
                    page.keyboard.type("1.25")
                else:
                    page.keyboard.press("a")
                    expect(page.locator("[name=score]")).to_have_attribute("placeholder", "2.5")
                page.keyboard.press("Tab")
                page.keyboard.type(f"From {marker} to {student}")
                expected[student] = ("8.25" if len(expected) % 2 else "9.5", f"From {marker} to {student}")
                press(page, "Enter")
    finally:
        for server, _ in desks.values():
            server.kill()
            server.wait()
    assert all(url.startswith(tuple(address for _, address in desks.values())) for url in requested)
    assert len(expected) == 10 and len(list(room.out.glob("marks/*.json"))) == 2
    assert room.grade(course=room.course) == {student: score for student, (score, _) in expected.items()}
    for student, (score, comment) in expected.items():
        assert f"Score: {score} of 10" in (text := room.page(f"feedback/{student}.html")) and comment in text

    write_term([room.out], tmp_path / "term")
    page.set_viewport_size({"width": 390, "height": 800})
    names = ["class.html", "questions/why.html", "feedback/s1.html", "oral/s1.html", "../term/term.html"]
    for name in [*names, "../term/students/s1.html"]:
        page.goto((room.out / name).resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
        assert page.evaluate(BROKEN_WORDS) == [], name
        assert "`" not in page.locator("body").inner_text(), name
    page.goto((room.out / "class.html").as_uri())
    edges = page.evaluate(LABEL_EDGES)
    assert len(edges) > 2 and all(after[0] - before[1] > 4 for before, after in zip(edges, edges[1:]))


def test_an_edit_outlasts_a_restart_and_every_way_of_leaving(room, page):  # noqa: F811
    output = {"data": {"text/html": ATTACK + "<table><tr><td>41.5</td></tr></table>"}}
    room.add("ann.ipynb", of_cells({"source": "train()", "outputs": [output]}))
    room.grade("project")
    server, address = start_desk(room.out, "one", "1/1")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    try:
        page.goto(f"{address}agent/")
        expect(page.locator("#answer td")).to_have_text("41.5")
        assert page.title() != "ran"
        page.keyboard.type("+1")
        page.keyboard.press("Tab")
        page.keyboard.type("Own code")
        press(page, "Enter")
        page.fill("[name=comment]", COMMENT)
        page.evaluate("location.reload()")
        server.kill()
        server.wait()
        page.keyboard.press("Enter")
        expect(page.locator("#stopped")).to_be_visible()
        photograph(page, "stopped")
        server, address = start_desk(room.out, "one", "1/1")
        page.keyboard.type(address)
        press(page, "Enter")
        page.goto(f"{address}agent/rubric")
        page.fill("[name=points]", "2")
        with page.expect_navigation():
            page.get_by_text("Back to marking").click()
        expect(page.locator("[name=comment]")).to_have_value(COMMENT)
        expect(page.locator("[name=score]")).to_have_attribute("placeholder", "2")
    finally:
        server.kill()
        server.wait()
    assert asked == ["beforeunload"]
    room.grade("project")
    page.goto((room.out / "feedback/ann.html").as_uri())
    assert COMMENT in page.locator("body").inner_text()
