"""`sitewalk pause`, `resume` and `stop`."""

from pathlib import Path

from crawler.cli import running_crawl
from crawler.cli.options import command, directory_option
from crawler.terminal import command_for, say
from storage.directory import CrawlDirectory
from storage.files import replace_file, sync


@command("pause")
@directory_option
def pause(path: Path) -> None:
    """Send no request until `resume`, even after a restart. Answers that are under way are still stored."""
    replace_file((directory := _steered(path)).paused, b"")
    state = "Paused" if directory.is_locked() else "No crawl is running, and the next will start paused"
    say(f"{state}; {command_for('resume', path)} lets it go on.")


@command("resume")
@directory_option
def resume(path: Path) -> None:
    """Let a paused crawl go on."""
    was_paused = (directory := _steered(path)).paused.exists()
    directory.paused.unlink(missing_ok=True)
    sync(directory.path)
    start = "" if directory.is_locked() else f" No crawl is running; {command_for('crawl', path)} starts it."
    say(("Resumed." if was_paused else "It was not paused.") + start)


@command("stop")
@directory_option
def stop(path: Path) -> None:
    """End the running crawl with everything saved, and wait until it has exited. It succeeds if none runs."""
    running_crawl.require_owner(directory := CrawlDirectory(path))
    if running_crawl.stop(directory):
        say(f"Stopped; {command_for('crawl', path)} continues.")
    else:
        say(f"No crawl is running in {path}.")


def _steered(path: Path) -> CrawlDirectory:
    running_crawl.require_owner(directory := CrawlDirectory(path))
    directory.require_crawl()
    return directory
