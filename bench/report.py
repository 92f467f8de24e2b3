"""The figures of a run as one table, as JSON and as a chart."""

import json
import os
import platform
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from bench.figures import Figure

Results = dict[str, list[Figure]]  # by scenario
_OURS, _THEIRS, _MISSED = "#1a7f5a", "#9aa3ab", "#c2410c"


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        print("   ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip(), flush=True)


def print_results(results: Results) -> None:
    rows = [["", "measured", "target", ""]]
    for scenario, figures in results.items():
        rows += [[scenario, "", "", ""], *([f"  {what}", *rest] for what, *rest in map(Figure.cells, figures))]
    print_table(rows)


def write_json(results: Results, path: Path) -> None:
    machine = {"system": platform.platform(), "cores": os.cpu_count(), "python": platform.python_version()}
    scenarios = {
        scenario: [asdict(figure) | {"missed": figure.is_missed} for figure in figures]
        for scenario, figures in results.items()
    }
    ended_at = datetime.now(UTC).isoformat(timespec="seconds")
    path.write_text(json.dumps({"time": ended_at, "machine": machine, "scenarios": scenarios}, indent=1) + "\n")


def draw_chart(results: Results, path: Path) -> None:
    """A panel for each comparison with peers; if there is none, one for the targets."""
    import matplotlib.figure

    figures = [(scenario, figure) for scenario, figures in results.items() for figure in figures]
    panels: dict[str, list[tuple[str, float, str]]] = {}
    for _, figure in figures:
        if figure.compared:
            panel, name = figure.compared
            panels.setdefault(panel, []).append((name, figure.measured, _OURS if "sitewalk" in name else _THEIRS))
    panels = panels or {
        "percent of the target": [
            (f"{scenario}: {figure.what}", 100 * figure.measured / figure.limit, _MISSED if figure.is_missed else _OURS)
            for scenario, figure in figures
            if figure.bound and figure.limit
        ]
    }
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
