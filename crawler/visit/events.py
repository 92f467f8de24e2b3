"""What a visit asks its worker to do."""

from msgspec import Struct

from crawler.page.http import Request
from crawler.page.plugin_calls import PluginInput
from crawler.page.result import PageResult
from crawler.visit.turn import TurnReport
from storage.frontier.batch import Batch
from storage.sites.records import SitePace


class Fetch(Struct):
    """Answer with `Visit.may_send` once connected, `Visit.sent` once sent, and `Visit.finished` in any case."""

    request: Request


class Resolve(Struct):
    """Answer with `Visit.resolved`."""

    host: str


class CallPlugin(Struct):
    """Answer with `Visit.plugin_returned`. Until then the request counts as under way."""

    input: PluginInput
    request: Request
    result: PageResult
    arrived_at: float


class Wake(Struct):
    """Call `Visit.advance` at this time, if nothing happens before."""

    at: float


class Commit(Struct):
    batch: Batch
    pages: int  # stored with a 2xx status since the last such event
    is_urgent: bool  # before any request leaves, or the turn ends: no crash may lose a pause or a strike
    is_soon: bool = False  # it must not wait for more pages to gather


class SavePaces(Struct):
    borrowed: list[SitePace]  # of other sites that the turn has asked
    to_share: list[SitePace]  # with other machines


class Log(Struct):
    text: str


class Tell(Struct):
    """For the user. A run says it on stderr and logs it, once for each subject."""

    text: str
    subject: str = ""  # the text, if it is empty


class PutAside(Struct):
    """A URL that keeps killing its worker."""

    url: str


class Done(Struct):
    report: TurnReport


Event = Fetch | Resolve | CallPlugin | Wake | Commit | SavePaces | Log | PutAside | Done
