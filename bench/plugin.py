"""What a plug-in costs a crawl of PostgreSQL's manual, in CPU-seconds, and what a crawl without one costs.

Run `python -m bench.plugin`. `--against CHECKOUT` also crawls with another commit, installed in its `.venv`.
"""

import shutil
import tempfile
from pathlib import Path
from statistics import median

import click

from bench import measure, nginx
from bench.peers.crawlers import TUNED
from bench.report import print_table

RECIPE = Path(__file__).parent.parent / "docs/recipes/topical.py"
PLUGINS = {
    "keep() that returns True": "def keep(page): return True",
    "score() that returns 1": "def score(link): return 1",
    # With a topic that every page is on, so that it crawls the same pages.
    "the recipe": RECIPE.read_text() + "\nTOPIC, ENOUGH_MENTIONS = re.compile(r'\\b(?:tables?|index\\w*)\\b', re.I), 0",
}


@click.command()
@click.option("--against", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.option("--copies", default=4, help="Of the manual.")
@click.option("--rounds", default=3)
def main(against: str | None, copies: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        root = nginx.gzipped_ahead(nginx.MANUALS["postgresql"], folder / "root")
        with nginx.serve(root, copies, folder) as served:
            crawl = TUNED.command(served, store := folder / "store")
            lines = {against: [f"{against}/.venv/bin/sitewalk", *crawl[1:]]} if against else {}
            lines["no plug-in"] = crawl
            for number, (title, source) in enumerate(PLUGINS.items()):
                (file := folder / f"plugin{number}.py").write_text(source)
                lines[title] = [*crawl, "--plugin", str(file)]
            runs: dict[str, list[tuple[float, ...]]] = {title: [] for title in lines}
            for title in [*lines] * rounds:
                cost = measure.finish(folder, measure.launch(folder, lines[title]))
                pages = sum(it.status == "200" and it.target.endswith(".html") for it in served.take_log())
                runs[title].append((pages, cost.cpu_seconds, cost.peak_anonymous_bytes / 1e6))
                shutil.rmtree(store)
    rows = [["", "pages", "CPU-seconds", "ms a page", "MB"]]
    for title, outcomes in runs.items():
        count, seconds, megabytes = map(median, zip(*outcomes, strict=True))
        rows.append([title, f"{count:,.0f}", f"{seconds:.2f}", f"{1000 * seconds / count:.2f}", f"{megabytes:.0f}"])
    print_table(rows)


if __name__ == "__main__":
    main()
