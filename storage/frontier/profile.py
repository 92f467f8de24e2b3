"""What a site's answers have shown of its URLs. It is bounded, and lasts from visit to visit."""

from msgspec import Struct

MAX_SHAPES = 256


class Shape(Struct, array_like=True):
    """The yield of the URLs that have one shape. `crawler/rules/yields.py` has the rules."""

    parent: str = ""  # the next wider shape
    # Over the site's life, with those of all narrower shapes:
    requests: int = 0
    useful: int = 0
    # Of late:
    tries: int = 0
    hits: int = 0  # tries that brought a useful page, or led to such pages
    rich: int = 0  # tries that brought much text
    dryness: int = 0  # of a family; it grows with each barren page in a row


class Alias(Struct, array_like=True):
    """An origin of a site that seems to serve the pages of another. `crawler/visit/aliases.py` has the rules."""

    main: str
    redirects: bool  # to the main one, rather than serving the same text
    matches: int = 0  # in a row


class Profile(Struct, array_like=True):
    shapes: dict[str, Shape] = {}
    dryness: int = 0  # of the whole site
    origins: list[str] = []  # that have served a page, in the order in which they first did
    aliases: dict[str, Alias] = {}  # by origin
    feeds: dict[str, bool] = {}  # that its pages advertise, each with whether an entry URL does
