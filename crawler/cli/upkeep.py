"""`sitewalk check` and `compact`."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

from crawler import text
from crawler.cli.shared import Refusal, command, directory_option, json_option, say
from crawler.report.json_lines import json_line
from crawler.runtime import checking
from crawler.runtime.opening import take_lock
from storage import compaction
from storage.directory import CrawlDirectory

LISTED_FAULTS = 1000


@command("check")
@directory_option
@json_option
def check(path: Path, as_json: bool) -> None:
    """Verify every record, digest and reference count, and list what is wrong. It changes nothing."""
    directory = CrawlDirectory(path)
    directory.require_crawl()
    listed: list[str] = []

    def report(store: Path, words: str) -> None:
        if len(listed) < LISTED_FAULTS:
            listed.append(f"{store}: {words}")
            if not as_json:
                print(text.printable(listed[-1]), flush=True)

    checked = checking.check(directory, report)
    if as_json:
        sys.stdout.buffer.write(json_line(asdict(checked) | {"first_faults": listed}))
    if checked.faults:
        raise Refusal(
            f"{path} has {text.counted(checked.faults, 'fault')}; `sitewalk crawl --recrawl` fetches a damaged body "
            "again, and for anything else restore the directory from a copy."
        )
    holdings = f"{text.counted(checked.pages, 'page')} and {text.counted(checked.sites, 'site')}"
    say(f"{path} is whole: {holdings}, in {text.counted(checked.records, 'record')}.")


@command("compact")
@directory_option
def compact(path: Path) -> None:
    """Give free space back to the file system, a shard at a time. No crawl may be running. It is safe to kill."""
    directory = CrawlDirectory(path)
    directory.require_crawl()
    directory.require_stores()
    lock = take_lock(directory, for_crawling=False)
    try:
        compaction.remove_drafts(directory)
        before = directory.used_bytes()
        for store in sorted(directory.environments, key=compaction.size_of):  # each makes room for the next
            compaction.compact(store)
    finally:
        os.close(lock)
    after = directory.used_bytes()
    say(f"Gave back {text.size(max(0, before - after))}; {path} now takes {text.size(after)}.")
