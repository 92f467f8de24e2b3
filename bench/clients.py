"""Has DuckDB and datatrove read an export of PostgreSQL's manual, and compares what they get with the JSON Lines.

Run `python -m bench.clients`. datatrove needs Debian's libmagic1.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import duckdb
from datatrove.pipeline.readers import JsonlReader, ParquetReader, WarcReader

from bench.measure import run_command
from bench.report import print_table
from bench.scenarios.export import MANUAL, as_stored, store
from storage.directory import CrawlDirectory


@click.command()
def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        store(CrawlDirectory(folder / "crawl"), [as_stored(it) for it in sorted(MANUAL.glob("*.html"))], range(1))
        run_command(folder, "export", "--text", "-o", str(reference := folder / "reference.jsonl"))
        for file in "x.parquet", "x.warc.wet.gz", "x.jsonl.gz":
            run_command(folder, "export", "--text", "--shard-size", "1MB", "-o", str(folder / file))
        expected = sorted((it["url"], it["text"]) for it in map(json.loads, reference.read_text().splitlines()))
        readers = {
            "datatrove, Parquet": ParquetReader(name, glob_pattern="x-*.parquet"),
            "datatrove, WET": WarcReader(name, glob_pattern="x-*.warc.wet.gz"),
            "datatrove, JSON Lines": JsonlReader(name, glob_pattern="x-*.jsonl.gz"),
        }
        read = {client: [(it.metadata["url"], it.text) for it in reader()] for client, reader in readers.items()}
        query = "SELECT url, text FROM read_parquet(?)"
        read["DuckDB, Parquet"] = duckdb.execute(query, [f"{name}/x-*.parquet"]).fetchall()
    rows = [[client, f"{len(it):,}", "yes" if sorted(it) == expected else "NO"] for client, it in read.items()]
    print_table([["client", "pages", f"the same {len(expected):,} URLs and texts"], *rows])
    if any(row[-1] != "yes" for row in rows):
        raise click.ClickException("A client read something else than was exported.")


if __name__ == "__main__":
    main()
