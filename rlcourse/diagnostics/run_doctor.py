"""The doctor for a run: what `train` says in a line or two, in full and with a picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlcourse.diagnostics.findings import Diagnosis
from rlcourse.render.plots.curves import COLORS, Plot, plain, plot_history
from rlcourse.training.history import History
from rlcourse.training.review.returns import level_since
from rlcourse.training.review.symptoms import SHORTEST_RUN, symptoms, value_range


def examine_run(history: History) -> Diagnosis:
    diagnosis = Diagnosis("The run", figure=_picture(history))
    if history.stopped == "target":
        diagnosis.add("ok", "learning", "It reached its target.")
    elif "actions" not in history.evidence:
        message = (
            f"Only a run of {SHORTEST_RUN:,} steps or more that finished, with explain=True, gathers the evidence."
        )
        diagnosis.add("skipped", "learning", message, "Train the agent further, and pass the new history.")
    else:
        for symptom in symptoms(history):
            diagnosis.add(
                "warning" if symptom.topic in ("still improving", "plateau", "good only when sampled") else "error",
                *symptom,
            )
        if not diagnosis.findings:
            diagnosis.add("ok", "learning", "None of the usual signs of a failed run shows.")
            if (since := level_since(history)) is not None:
                message = (
                    f"It has hardly improved since step {since:,}. If that is not the best there is, change a setting."
                )
                diagnosis.add("ok", "plateau", message)
    return diagnosis


def _picture(history: History) -> Figure:
    evidence = history.evidence
    if "actions" not in evidence:
        return plot_history(history)
    figure = Plot(figsize=(10, 4.6), layout="constrained")
    axes = figure.subplot_mosaic("AAB;AAC" if evidence["values"] else "AAB")
    if "random_returns" in evidence:
        axes["A"].axhline(
            float(np.mean(evidence["random_returns"])), color="#555555", linestyle="--", label="Random play"
        )
    plot_history(history, ax=axes["A"])
    _draw_actions(axes["B"], evidence["actions"], "Greedy actions" if "loops" in evidence else "Last actions")
    if evidence["values"]:
        _draw_values(axes["C"], evidence["values"], value_range(history))
    return figure


def _draw_actions(ax: Axes, counts: dict[str, int], title: str) -> None:
    shown = dict(list(counts.items())[:6])
    shares = [100 * count / sum(counts.values()) for count in shown.values()]
    ax.barh(range(len(shown)), shares, 0.6, color=COLORS[0])
    ax.set_yticks(range(len(shown)), [plain(name[:20]) for name in shown])
    ax.set(title=title, xlabel="Share of steps, %", xlim=(0, 100), ylim=(max(3, len(shown)) - 0.5, -0.5))
    ax.spines[["top", "right"]].set_visible(False)


def _draw_values(ax: Axes, values: list[float], bounds: tuple[float, float] | None) -> None:
    ax.plot(values, np.linspace(0.2, 0.8, len(values)), ".", color=COLORS[1])
    if bounds is not None:
        ax.axvspan(*bounds, color=COLORS[2], alpha=0.2, linewidth=0)
    ax.locator_params(axis="x", nbins=3)  # Values that have run away need long labels.
    label = "Value" if bounds is None else "Value (shaded: possible)"
    ax.set(title="Predicted values", xlabel=label, yticks=[], ylim=(0, 1))
    ax.spines[["top", "right", "left"]].set_visible(False)
