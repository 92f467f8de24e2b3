"""`sitewalk log`."""

import sys
from pathlib import Path
from typing import Any

import click

from crawler import text
from crawler.cli.options import command, directory_option, json_option, read_since
from crawler.errors import BadUsage
from crawler.json_lines import json_line
from crawler.status import logged_requests
from crawler.terminal import say
from crawler.web.block_subjects import Subject, is_numeric, parse_subject
from storage.directory import CrawlDirectory

_REQUEST_ROW = "{time:<24}  {address:<15} {status:>6} {bytes:>8}  {url}"
_HEADING = _REQUEST_ROW.format(time="TIME", address="ADDRESS", status="STATUS", bytes="BYTES", url="URL")


@command("log example.org --since 2d", "log 192.0.2.7 --since 2026-03-01 --json", "log '*.example.org'")
@click.argument("name", metavar="SITE|ADDRESS")
@click.option("--since", metavar="TIME", help="Only from then on, such as 2026-03-01T14:00Z, or 2h for two hours ago.")
@directory_option
@json_option
def log(name: str, since: str | None, path: Path, as_json: bool) -> None:
    """List the requests that were sent to a site or an address, oldest first, and say how fast they came.

    *.SITE adds the subdomains. A URL prefix or a network will do too.
    """
    if (subject := parse_subject(name)) is None:
        cure = "give a site (example.org), an address (192.0.2.7) or a network"
        raise BadUsage(f"{name[:80]!r} names nothing that gets requests; {cure}.")
    start, peaks = 0 if since is None else read_since(since), logged_requests.Peaks()
    (directory := CrawlDirectory(path)).require_crawl()
    for request in logged_requests.sent_to(directory, subject, start):
        record = logged_requests.request_record(request)
        if not (as_json or peaks.count):
            sys.stdout.buffer.write(f"{_HEADING}\n".encode())
        sys.stdout.buffer.write(json_line(record) if as_json else f"{_line(record)}\n".encode())
        peaks.add(request)
    sys.stdout.flush()
    _sum_up(subject, peaks, start, path)


def _sum_up(subject: Subject, peaks: logged_requests.Peaks, start: float, path: Path) -> None:
    if not peaks.count:
        when = f" since {text.timestamp(start)}" if start > 0 else ""
        is_host = subject.kind == "site" and "*" not in subject.what and not is_numeric(subject.key)
        wider = f", and '*.{subject.key}' adds its subdomains" * is_host
        say(f"No request to {subject.what} is logged in {path}{when}; the log is kept for --keep-log{wider}.")
        return
    span = f"from {text.timestamp(peaks.first / 1000)} to {text.timestamp(peaks.last / 1000)}"
    say(f"{text.counted(peaks.count, 'request')} to {subject.what} {span}, which brought {text.size(peaks.size)}.")
    say(f"The peak rate was {', '.join(f'{most:,} in {window}' for window, most in peaks.most.items())}.")


def _line(record: dict[str, Any]) -> str:
    return _REQUEST_ROW.format_map(record | {"status": record["status"] or "-"})
