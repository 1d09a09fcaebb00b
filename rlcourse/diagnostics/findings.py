"""What a doctor reports."""

import html
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Level = Literal["error", "warning", "ok", "skipped"]
Outcome = tuple[Level, str, str]  # With a message and a fix.
_COLORS = {"error": "#d6604d", "warning": "#e6a700", "ok": "#1a9850", "skipped": "#888888"}


class Finding(NamedTuple):
    level: Level
    topic: str
    message: str
    fix: str = ""


@dataclass(repr=False)
class Diagnosis:
    subject: str
    findings: list[Finding] = field(default_factory=list)
    figure: "Figure | None" = None  # For a run.

    def add(self, level: Level, topic: str, message: str, fix: str = "") -> None:
        if (finding := Finding(level, topic, message, fix)) not in self.findings:
            self.findings.append(finding)

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level in ("error", "warning")]

    @property
    def ok(self) -> bool:
        """No errors. There may be warnings."""
        return not any(finding.level == "error" for finding in self.findings)

    def to_json(self) -> dict[str, Any]:
        return {"subject": self.subject, "ok": self.ok, "findings": [finding._asdict() for finding in self.findings]}

    def __repr__(self) -> str:
        lines = [self._headline()]
        for level, topic, message, fix in self.findings:
            lines += [f"  {level:<8} {topic}: {message}", *([f"{'':11}Fix: {fix}"] if fix else [])]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = [
            f'<div style="border-left:4px solid {_COLORS[level]};background:{_COLORS[level]}18;padding:3px 12px;'
            f'margin:2px 0"><b>{html.escape(topic)}</b> ({level}): {html.escape(message)}'
            + (f"<br><i>Fix:</i> {html.escape(fix)}</div>" if fix else "</div>")
            for level, topic, message, fix in self.findings
        ]
        if self.figure is not None:
            from rlcourse.render.display import image_html  # matplotlib is slow to import.
            from rlcourse.render.plots.curves import as_png

            rows.append(image_html(as_png(self.figure), "The learning curve, the actions taken and the values"))
        return f"<p><b>{html.escape(self._headline())}</b></p>{''.join(rows)}"

    def _headline(self) -> str:
        counts = {level: sum(finding.level == level for finding in self.findings) for level in ("error", "warning")}
        words = [f"{count} {level}{'s' * (count > 1)}" for level, count in counts.items() if count]
        return f"{self.subject}: {' and '.join(words) or 'no problems found'}."
