"""`make bench`. Exits with status 1 if a scenario or one of its checks of correctness fails, or if none can run."""

import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import click

from bench import nginx, postgres, report
from bench.figures import Figure
from bench.scenarios import (
    backup,
    blocklist,
    coordinator,
    dead_sites,
    disk,
    dns_cache,
    export,
    flat_out,
    freshness,
    machines,
    many_sites,
    real_sites,
    scaling,
    slow_web,
    soak,
    start_up,
    tiny_sites,
    watches,
)
from bench.software.products import PRODUCTS, missing_packages

USUAL = (
    *("flat-out", "disk", "slow-web", "dead-sites", "tiny-sites"),
    *("dns-cache", "scaling", "many-sites", "export", "start-up"),
)
ON_REQUEST = ("backup", "blocklist", "coordinator", "freshness", "machines", "real-sites", "soak", "watches")


def how_to_get_peers(name: str, products: tuple[str, ...]) -> str | None:
    """None if the scenario has all that it needs."""
    if name in ("flat-out", "disk", "tiny-sites", "export") and not nginx.is_installed():
        return f"apt-get install {nginx.PACKAGES}"
    if name in ("coordinator", "machines") and not postgres.PG_CTL:
        return f"apt-get install {postgres.PACKAGES}"
    if name == "real-sites" and (missing := missing_packages(products)):
        return f"apt-get install {' '.join(missing)}"
    if name == "real-sites" and not shutil.which("wget"):
        return "apt-get install wget"
    if name == "real-sites" and not find_spec("scrapy"):
        return "pip install scrapy"
    return f"apt-get install {dns_cache.PACKAGES}" if name == "dns-cache" and not dns_cache.is_installed() else None


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*USUAL, *ON_REQUEST]))
@click.option(
    "--seconds",
    type=click.IntRange(20),
    help="Of slow-web (300), dead-sites and machines (120), backup (60), soak (900).",
)
@click.option(
    "--seed", default=1, show_default=True, help="slow-web, dead-sites, freshness, machines, soak: which web is drawn."
)
@click.option("--only", type=click.Choice(list(slow_web.CRAWLS)), help="slow-web: run this crawl alone.")
@click.option("--site-pages", type=click.IntRange(10), help="slow-web, scaling: each site's size.")
@click.option("--sites", type=click.IntRange(1000), help="How many in many-sites (600,000) or coordinator (5,000,000).")
@click.option("--product", type=click.Choice(list(PRODUCTS)), multiple=True, help="real-sites: only this. Repeatable.")
@click.option("--output", default="bench-results", type=Path, show_default=True, help="For the JSON and the chart.")
def main(
    names: tuple[str, ...],
    seconds: int | None,
    seed: int,
    only: str | None,
    site_pages: int | None,
    sites: int | None,
    product: tuple[str, ...],
    output: Path,
) -> None:
    """Run the named benchmarks, or all but backup, blocklist, coordinator, freshness, machines, real-sites, soak and
    watches.

    Traffic stays on loopback.
    """
    products = tuple(dict.fromkeys(product or PRODUCTS))
    scenarios: dict[str, Callable[[Path], list[Figure]]] = {
        "flat-out": flat_out.run,
        "slow-web": lambda folder: slow_web.run(folder, seconds or 300, seed, site_pages, only),
        "disk": disk.run,
        "dead-sites": lambda folder: dead_sites.run(folder, seconds or 120, seed),
        "tiny-sites": tiny_sites.run,
        "dns-cache": dns_cache.run,
        "scaling": lambda folder: scaling.run(folder, site_pages or 20_000),
        "many-sites": lambda folder: many_sites.run(folder, sites or 600_000),
        "export": export.run,
        "start-up": start_up.run,
        "backup": lambda folder: backup.run(folder, seconds or 60),
        "blocklist": blocklist.run,
        "coordinator": lambda folder: coordinator.run(folder, sites or 5_000_000),
        "freshness": lambda folder: freshness.run(folder, seed),
        "machines": lambda folder: machines.run(folder, seconds or 120, seed),
        "real-sites": lambda folder: real_sites.run(folder, products),
        "soak": lambda folder: soak.run(folder, seconds or 900, seed),
        "watches": watches.run,
    }
    lacking = {name: command for name in names or USUAL if (command := how_to_get_peers(name, products))}
    for name, command in lacking.items():
        print(f"{name} is left out; it needs `{command}`.", file=sys.stderr)
    output.mkdir(parents=True, exist_ok=True)
    results: report.Results = {}
    failed = []
    for name in [name for name in names or USUAL if name not in lacking]:
        print(f"{name} ... ", end="", file=sys.stderr, flush=True)
        began = time.monotonic()
        try:
            with tempfile.TemporaryDirectory(prefix="sitewalk-bench-") as folder:
                results[name] = scenarios[name](Path(folder))
        except Exception:  # the others are still worth measuring
            traceback.print_exc()
        if name not in results or any(figure.has_failed for figure in results[name]):
            failed.append(name)
        print(f"{time.monotonic() - began:.0f} s", file=sys.stderr)
        report.write_json(results, output / "results.json")
    if results:
        report.print_results(results)
        report.draw_chart(results, chart := output / "chart.svg")
        print(f"Wrote {output / 'results.json'}{f' and {chart}' if chart.exists() else ''}.", file=sys.stderr)
    if failed:
        print(f"Failed: {', '.join(failed)}.", file=sys.stderr)
    sys.exit(bool(failed) or not results)


if __name__ == "__main__":
    main()
