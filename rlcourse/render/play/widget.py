"""The link to the page. The page keeps the time and asks for each step, so Python never waits."""

from collections.abc import Callable, Mapping
from pathlib import Path

import anywidget
import traitlets

from rlcourse.storage.archive import Json


class GameWidget(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("widget.js").read_text("utf-8")
    _css = Path(__file__).with_name("widget.css").read_text("utf-8")
    screen = traitlets.Dict().tag(sync=True)

    def __init__(self, respond: Callable[[Mapping], Json]) -> None:
        super().__init__(screen=respond({"type": "look"}) | {"number": 0})
        self._respond = respond
        self.on_msg(self._answer)

    def _answer(self, widget: object, message: Mapping, buffers: object) -> None:
        # The page waits for a new screen, so even one that looks the same must differ.
        self.screen = self._respond(message) | {"number": self.screen["number"] + 1}
