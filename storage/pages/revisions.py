"""The ways in which a stored page can change."""

from msgspec import Struct

from storage.pages.records import Body, Page


class PutPage(Struct):
    page: Page
    body: Body
    keeps_good_page: bool = False  # neither a passing error nor a short body replaces a whole 2xx page
    repairs_body: bool = False  # the stored one is damaged

    @property
    def url(self) -> str:
        return self.page.url


class NewSignals(Struct):
    url: str
    signals: list[str]


class Removal(Struct):
    url: str
    reason: str


Revision = PutPage | NewSignals | Removal
