"""`make bench`. Exits with status 1 if a target is missed."""

import sys
import tempfile
from pathlib import Path

import click

from bench import nginx
from bench.scenarios import manuals, slow_web

SCENARIOS = ("slow-web", "manuals")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(SCENARIOS))
@click.option("--seconds", default=300, type=click.IntRange(20), show_default=True, help="slow-web: its length.")
@click.option("--seed", default=1, show_default=True, help="slow-web: which web is drawn.")
@click.option("--site-pages", type=click.IntRange(1), help="slow-web: every site's size, in place of 10 to 10,000.")
@click.option("--copies", default=48, type=click.IntRange(1, 400), show_default=True, help="manuals: sites for each.")
def main(names: tuple[str, ...], seconds: int, seed: int, site_pages: int | None, copies: int) -> None:
    """Run the named benchmarks, or all. Their traffic stays on loopback."""
    all_met = True
    for name in names or SCENARIOS:
        if name == "manuals" and not nginx.is_installed():
            print(f"The manuals were not measured; they need `apt-get install {nginx.PACKAGES}`.", file=sys.stderr)
            all_met &= not names
            continue
        with tempfile.TemporaryDirectory(prefix="sitewalk-bench-") as folder:
            if name == "manuals":
                targets = manuals.run(Path(folder), copies)
            else:
                targets = slow_web.run(Path(folder), seconds, seed, site_pages)
        print(*targets, "", sep="\n", flush=True)
        all_met &= all(target.is_met for target in targets)
    sys.exit(not all_met)


if __name__ == "__main__":
    main()
