"""The ways in which a stored page can change."""

from dataclasses import dataclass

from storage.pages.records import Body, Page


@dataclass(slots=True)
class PutPage:
    page: Page
    body: Body
    keeps_good_page: bool = False  # neither a passing error nor a short body replaces a whole 2xx page
    repairs_body: bool = False  # the stored one is damaged

    @property
    def url(self) -> str:
        return self.page.url


@dataclass(slots=True)
class NewSignals:
    url: str
    signals: list[str]


@dataclass(slots=True)
class Removal:
    url: str
    reason: str


Revision = PutPage | NewSignals | Removal
