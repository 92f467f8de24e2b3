"""The `sitewalk` command. An expected failure ends here, as one sentence and an exit status."""

import errno
import gc
import io
import os
import re
import sys
from itertools import pairwise

import click

from crawler.cli.help import LazyGroup, Listed
from crawler.errors import BadUsage, CommandError
from crawler.terminal import say
from crawler.version import VERSION
from storage.db import address_space
from storage.db.crashes import exit_on_crash
from storage.errors import BadAddress, StorageError

COMMANDS = {
    "Crawl": {
        "crawl": Listed("crawl", "Add seeds and crawl, or continue."),
        "add": Listed("add", "Add sites, to a running crawl too."),
    },
    "Steer": {
        "set": Listed("set", "Change settings, for one site too, and while the crawl runs."),
        "pause": Listed("steer", "Send no request until `resume`."),
        "resume": Listed("steer", "Let a paused crawl go on."),
        "stop": Listed("steer", "End the running crawl, with everything saved."),
        "block": Listed("block", "Keep away from a site, URL prefix, address or network."),
        "unblock": Listed("block", "Lift a block."),
    },
    "Ask": {
        "status": Listed("status", "Show progress, errors, processes, and what limits the speed."),
        "sites": Listed("sites", "List the site queue."),
        "why": Listed("why", "Say why a URL was or was not fetched."),
        "log": Listed("log", "List the requests sent to a site or an address."),
    },
    "Get the pages out": {
        "get": Listed("get", "Print one stored page."),
        "export": Listed("export", "Stream the pages, or their changes, as JSON Lines or WARC."),
    },
    "Upkeep": {
        "backup": Listed("backup", "Copy the crawl directory, beside a running crawl too."),
        "check": Listed("check", "Verify every record, or repair a damaged file."),
        "compact": Listed("compact", "Give free space back."),
        "keygen": Listed("keygen", "Make a key for signing requests."),
        "dns": Listed("dns", "Run the DNS cache alone."),
        "completion": Listed("completion", "Print the completion script for a shell."),
    },
}


@click.group(
    cls=LazyGroup,
    groups=COMMANDS,
    examples=(
        "crawl example.org --scope site --contact you@example.org",
        "status --watch",
        "export --text -o pages.jsonl.gz",
    ),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, message="sitewalk %(version)s")
def sitewalk() -> None:
    """Crawl many sites at once, gently, into LMDB. Each command has its own --help."""


def main() -> None:
    # A file or socket must not take a closed stream's number. Writing to a closed stdout must still fail.
    for name, access in ("stdin", os.O_RDONLY), ("stdout", os.O_RDONLY), ("stderr", os.O_WRONLY):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), "r" if name == "stdin" else "w"))
    if isinstance(sys.stdout, io.TextIOWrapper):  # as stderr does for what the locale cannot spell
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_on_crash(lambda damage: say(str(damage)))
    exit_status = _run()
    gc.freeze()  # spares the exit a collection of every module
    sys.exit(exit_status)


def _refuse_stray_coordinator() -> None:
    """Before any other message can quote it, password and all."""
    for before, word in pairwise(sys.argv):
        if before != "--coordinator" and re.match(r"\s*postgres[\w+]*://", word, re.IGNORECASE):
            raise BadUsage("A PostgreSQL URL stands out of place; put --coordinator before it.")


def _run() -> int:
    try:
        _refuse_stray_coordinator()
        exit_status = sitewalk.main(prog_name="sitewalk", standalone_mode=False)
        sys.stdout.flush()
        return int(exit_status or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BadUsage.exit_status
    except click.UsageError as error:
        command, words = error.ctx.command_path if error.ctx else "sitewalk", error.format_message()
        say(words if "Did you mean" in words else f"{words.rstrip('.')}; see `{command} --help`.")
        return BadUsage.exit_status
    except CommandError as error:
        say(str(error))
        return error.exit_status
    except StorageError as error:
        say(str(error))
        return (BadUsage if isinstance(error, BadAddress) else CommandError).exit_status
    except MemoryError:
        say(str(address_space.out_of_memory()))
    except click.Abort:
        say("Interrupted.")
    except OSError as error:
        if error.errno in (None, errno.ENOMEM) and address_space.limit():  # Arrow's has no number
            say(str(address_space.out_of_memory()))
        elif not isinstance(error, BrokenPipeError):  # as after `| head`
            cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
            say(f"The system refused ({cause}); check the permissions, the free space and the limits of ulimit.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would flush it again, and complain
    return CommandError.exit_status
