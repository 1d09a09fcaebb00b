"""The desk's pages. Each is a plain form: a mark is on the disk before the next page is sent."""

import logging
import secrets
import threading
from collections.abc import Callable
from importlib import resources

import filelock
import flask
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

from rlcourse.errors import RlcourseError
from rlcourse.grading.classroom.templating import render
from rlcourse.grading.desk import answer_form, rubric_form
from rlcourse.grading.desk.forms import NeedsConfirming
from rlcourse.grading.desk.marking import DONE, Desk, Seat
from rlcourse.grading.desk.sheets import Question

_ANY_DESK = "'self' http://127.0.0.1:* http://localhost:*"  # One that is started again has another port.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'; "
    f"script-src 'self'; connect-src {_ANY_DESK}; form-action {_ANY_DESK}; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
Page = str | Response | tuple[str, int]


class Pages:
    """The token is the first part of every address, so a page elsewhere can neither read one nor post to it."""

    def __init__(self, desk: Desk, token: str) -> None:
        self.desk, self.root, self._turn = desk, f"/{token}/", threading.Lock()
        self.app = flask.Flask(__name__, static_folder=None)
        self.app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=2**21)
        self.app.after_request(_with_headers)
        self.app.add_url_rule("/<token>/", "any", self._serve)
        self.app.add_url_rule("/<token>/<path:rest>", "any", self._serve, methods=["GET", "POST"])

    def _serve(self, token: str, rest: str = "") -> Page:
        form = flask.request.form
        pasted = "".join(form.get("address", "").strip().split("/")[3:4])
        if not (self._is_token(token) or self._is_token(pasted)):
            if form:
                return render("desk_restarted", typed=form), 403
            return "Open the address that `rlcourse mark` printed. It changes each time that the desk starts.", 403
        if rest in ("keys.js", "saving.js"):
            return Response(resources.files(__package__).joinpath(rest).read_bytes(), mimetype="text/javascript")
        # Any site can have a form kept by the page above, so the marker sees it in its place before it is saved.
        problem = None if self._is_token(token) else RlcourseError("This is not saved yet. Check it, and save it.")
        name, _, key = rest.partition("/")
        with self._turn:
            try:
                self.desk.refresh()
                if not name:
                    return self._render("desk_overview")
                if question := self.desk.index.questions.get(name):
                    return self._rubric(question, problem) if key == "rubric" else self._answer(question, key, problem)
                if form:
                    raise RlcourseError(f"This lesson has no question {name} now. Nothing was saved.")
                flask.abort(404)
            except RlcourseError as error:
                return self._render("desk_error", error, typed=form), 409

    def _is_token(self, token: str) -> bool:
        return secrets.compare_digest(f"/{token}/".encode(), self.root.encode())

    def _answer(self, question: Question, key: str, problem: RlcourseError | None) -> Page:
        seats, form = self.desk.seats(question), flask.request.form
        at = next((index for index, seat in enumerate(seats) if seat.key == key), None)
        if at is None and form:
            raise RlcourseError("This answer has left your queue since the page was opened. Nothing was saved.")
        if at is None:
            return self._go(question, next((seat for seat in seats if seat.state != DONE), seats[0] if seats else None))
        if form and not problem:
            try:
                answer_form.save(self.desk, question, seats[at], form)
                return self._move(question, seats, at, form.get("go", "stay"))
            except RlcourseError as error:
                problem = error
        values = answer_form.shown(self.desk, question, seats[at], form)
        page = self._render("desk_answer", problem, question=question, seats=seats, at=at, seat=seats[at], **values)
        return page, 422 if problem else 200

    def _move(self, question: Question, seats: list[Seat], at: int, go: str) -> Response:
        saved = seats[at]._replace(given=self.desk.marks(question).get(seats[at].place.student, []))
        if go == "save" and answer_form.has_ticks_but_no_score(self.desk, question, saved):
            go = "stay"  # Its page says why.
        if go == "save":  # On to the next that needs a mark, and at the end round to any that were skipped.
            return self._go(question, next((s for s in [*seats[at + 1 :], *seats[:at]] if s.state != DONE), None))
        if go in ("previous", "stay", "next"):
            return self._go(question, seats[(at + {"previous": -1, "stay": 0, "next": 1}[go]) % len(seats)])
        return flask.redirect(self.root + (f"{question.name}/rubric" if go == "rubric" else ""), 303)

    def _rubric(self, question: Question, problem: RlcourseError | None) -> Page:
        form = flask.request.form
        if form and not problem:
            try:
                rubric_form.save(self.desk, question, form)
                return flask.redirect(f"{self.root}{question.name}/{'' if form.get('go') == 'back' else 'rubric'}", 303)
            except RlcourseError as error:
                problem = error
        page = self._render("desk_rubric", problem, question=question, **rubric_form.shown(self.desk, question, form))
        return page, 422 if problem else 200

    def _go(self, question: Question, seat: Seat | None) -> Response:
        return flask.redirect(self.root + (f"{question.name}/{seat.key}" if seat else ""), 303)

    def _render(self, template: str, problem: RlcourseError | None = None, /, **values: object) -> str:
        values |= {"problem": str(problem or ""), "needs_confirming": isinstance(problem, NeedsConfirming)}
        return render(template, desk=self.desk, root=self.root, path=flask.request.path.split("/", 2)[2], **values)


def serve(desk: Desk, port: int, on_start: Callable[[str], None]) -> None:
    """Serve on this computer alone, until Ctrl-C."""
    lock = filelock.FileLock(desk.ledger.folder / f".{desk.ledger.path(desk.marker).stem}.lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise RlcourseError(
            f"{desk.marker} has a desk open on {desk.out} already. Use it, or another --marker."
        ) from None
    pages = Pages(desk, secrets.token_urlsafe(24))
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log of requests would hold the token.
    try:
        with make_server("127.0.0.1", port, pages.app, threaded=True) as server:
            on_start(f"http://127.0.0.1:{server.server_port}{pages.root}")
            server.serve_forever()
    finally:
        lock.release()


def _with_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response
