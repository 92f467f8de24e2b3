"""The figures of a run as one table, as JSON and as a chart."""

import json
import os
import platform
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from bench.figures import Figure

Results = dict[str, list[Figure]]  # by scenario
_OURS, _THEIRS = "#1a7f5a", "#9aa3ab"


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        print("   ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip(), flush=True)


def print_results(results: Results) -> None:
    rows = [["", "measured", "check", ""]]
    for scenario, figures in results.items():
        rows += [[scenario, "", "", ""], *([f"  {what}", *rest] for what, *rest in map(Figure.cells, figures))]
    print_table(rows)


def write_json(results: Results, path: Path) -> None:
    machine = {"system": platform.platform(), "cores": os.cpu_count(), "python": platform.python_version()}
    scenarios = {scenario: list(map(_as_json, figures)) for scenario, figures in results.items()}
    ended_at = datetime.now(UTC).isoformat(timespec="seconds")
    path.write_text(json.dumps({"time": ended_at, "machine": machine, "scenarios": scenarios}, indent=1) + "\n")


def _as_json(figure: Figure) -> dict[str, object]:
    check = {"check": f"{figure.bound} {figure.limit}", "failed": figure.has_failed} if figure.bound else {}
    return {"what": figure.what, "measured": figure.measured, "is_unfinished": figure.is_unfinished} | check


def draw_chart(results: Results, path: Path) -> None:
    """A panel for each comparison; if there is none, no chart."""
    import matplotlib.figure

    panels: dict[str, list[tuple[str, float, str]]] = {}
    for figure in chain.from_iterable(results.values()):
        if figure.compared:
            panel, name = figure.compared
            panels.setdefault(panel, []).append((name, figure.measured, _OURS if "sitewalk" in name else _THEIRS))
    if not panels:
        path.unlink(missing_ok=True)  # an earlier run's would pass for this one's
        return
    heights = [len(bars) + 1.5 for bars in panels.values()]
    chart = matplotlib.figure.Figure((8, 0.3 * sum(heights)), layout="constrained")
    rows = chart.subplots(len(panels), squeeze=False, height_ratios=heights)
    for (axes,), (title, bars) in zip(rows, panels.items(), strict=True):
        names, values, colours = zip(*reversed(bars), strict=True)
        axes.bar_label(axes.barh(names, values, color=colours), fmt="{:,.0f}", padding=3)
        axes.set_title(title, loc="left", fontsize=11, fontweight="bold")
        axes.set(xticks=[], xlim=(0, 1.12 * max(values)), frame_on=False)
        axes.tick_params(length=0)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bench"}):
        chart.savefig(path, metadata={"Date": None, "Creator": None})
