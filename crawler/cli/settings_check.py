"""Whether this machine can crawl with these settings. `crawl` and `set` both ask."""

from crawler.errors import BadUsage, CommandError
from crawler.process import open_files
from crawler.settings.model import Settings
from crawler.settings.sharing import Shared, conflict


def require_open_files(settings: Settings) -> None:
    per_turn = open_files.files_per_turn(settings.highest("connections"))
    needed = max(settings.sites_per_worker * per_turn, settings.workers) + open_files.SPARE_FILES
    if needed > (limit := open_files.raise_open_files_limit()):
        raise CommandError(
            f"A process would need {needed:,} open files and may have {limit:,}; "
            "raise `ulimit -Hn`, or lower --sites-per-worker and --workers."
        )


def require_usable(settings: Settings, shared: Shared | None) -> None:
    require_open_files(settings)
    if shared is not None and (sentence := conflict(settings, shared)):
        raise BadUsage(sentence)
