"""`make bench`. Exits with status 1 if a target is missed."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

from bench import nginx
from bench.report import Target
from bench.scenarios import big_site, export, manuals, many_sites, slow_web, soak, start_up

USUAL = ("slow-web", "manuals", "many-sites", "big-site", "export", "start-up")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*USUAL, "soak"]))
@click.option("--seconds", type=click.IntRange(20), help="The length of slow-web (300) or soak (900).")
@click.option("--seed", default=1, show_default=True, help="slow-web, soak: which web is drawn.")
@click.option("--site-pages", type=click.IntRange(1), help="slow-web, big-site: each site's size.")
@click.option("--copies", default=48, type=click.IntRange(1, 400), show_default=True, help="manuals: sites for each.")
@click.option("--sites", default=600_000, type=click.IntRange(1000), show_default=True, help="many-sites: how many.")
def main(
    names: tuple[str, ...], seconds: int | None, seed: int, site_pages: int | None, copies: int, sites: int
) -> None:
    """Run the named benchmarks, or all but the soak. Their traffic stays on loopback."""
    scenarios: dict[str, Callable[[Path], list[Target]]] = {
        "slow-web": lambda folder: slow_web.run(folder, seconds or 300, seed, site_pages),
        "manuals": lambda folder: manuals.run(folder, copies),
        "many-sites": lambda folder: many_sites.run(folder, sites),
        "big-site": lambda folder: big_site.run(folder, site_pages or 100_000),
        "export": export.run,
        "start-up": start_up.run,
        "soak": lambda folder: soak.run(folder, seconds or 900, seed),
    }
    all_met = True
    for name in names or USUAL:
        if (name == "manuals" and not nginx.is_installed()) or (name == "export" and not export.MANUAL.is_dir()):
            print(f"{name} was not measured; it needs `apt-get install {nginx.PACKAGES}`.", file=sys.stderr)
            all_met &= not names
            continue
        with tempfile.TemporaryDirectory(prefix="sitewalk-bench-") as folder:
            targets = scenarios[name](Path(folder))
        print(*targets, "", sep="\n", flush=True)
        all_met &= all(target.is_met for target in targets)
    sys.exit(not all_met)


if __name__ == "__main__":
    main()
