"""The `sitewalk` command. An expected failure ends here, as one sentence and an exit status."""

import os
import sys

import click

from crawler.cli.add import add
from crawler.cli.crawl import crawl
from crawler.cli.dns import dns
from crawler.cli.export import export
from crawler.cli.read import get, sites
from crawler.cli.shared import FAILED, WRONG_USAGE, Refusal, say
from crawler.cli.status import status
from crawler.cli.upkeep import check, compact
from crawler.settings.sources import BadSetting
from crawler.version import VERSION
from storage.errors import StorageError


@click.group(
    commands=[crawl, add, status, sites, get, export, check, compact, dns],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, message="sitewalk %(version)s")
def sitewalk() -> None:
    """Crawl many sites at once, gently, into LMDB."""


def main() -> None:
    sys.exit(_run())


def _run() -> int:
    try:
        exit_status = sitewalk.main(prog_name="sitewalk", standalone_mode=False)
        sys.stdout.flush()
        return int(exit_status or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return WRONG_USAGE
    except click.UsageError as error:
        command, words = error.ctx.command_path if error.ctx else "sitewalk", error.format_message()
        say(words if "Did you mean" in words else f"{words.rstrip('.')}; see `{command} --help`.")
        return WRONG_USAGE
    except BadSetting as error:
        say(str(error))
        return WRONG_USAGE
    except Refusal as error:
        say(str(error))
        return error.exit_status
    except StorageError as error:
        say(str(error))
    except click.Abort:
        say("Interrupted.")
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # as after `| head`
            cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
            say(f"The system refused ({cause}); check the permissions, the free space and the limits of ulimit.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would flush it again, and complain
    return FAILED
