"""A marker, without a browser."""

from html.parser import HTMLParser

from werkzeug.datastructures import MultiDict

from rlcourse.grading.desk.marking import Desk
from rlcourse.grading.desk.server import Pages


class Fields(HTMLParser):
    """What a browser would send for a page's form, and the buttons and boxes that it could add."""

    def __init__(self, page):
        super().__init__()
        self.sent, self.offered, self.action, self.textarea = MultiDict(), MultiDict(), None, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.action = given.get("action")
        elif tag == "textarea":
            self.textarea = given["name"]
        elif tag in ("input", "button") and "name" in given:
            self.offered.add(given["name"], given.get("value", ""))
            if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
                self.sent.add(given["name"], given.get("value", ""))

    def handle_data(self, data):
        if self.textarea:
            self.sent[self.textarea], self.textarea = data.removeprefix("\n").replace("\n", "\r\n"), None


class Marker:
    """Fills in the desk's forms as a browser would."""

    def __init__(self, out, name, token="token", **options):
        self.token, self.client = token, Pages(Desk(out, name, **options), token).app.test_client()

    def open(self, path):
        self.page = self.client.get(f"/{self.token}/{path}", follow_redirects=True)
        return self.page.text

    def send(self, go="save", **typed):
        form = self.fields.sent.to_dict(flat=False) | ({"go": go} if go else {}) | typed
        self.page = self.client.post(self.fields.action or self.page.request.path, data=form, follow_redirects=True)
        return self.page.text

    def confirm(self):
        return self.send(go=None, confirmed=self.fields.offered["confirmed"])

    @property
    def fields(self):
        return Fields(self.page.text)

    @property
    def items(self):
        return self.fields.offered.getlist("tick")
