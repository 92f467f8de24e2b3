"""Lets a reader of many pages go on past the damaged ones, and fail for them at the end."""

from storage.errors import DamagedBody


class Damage:
    """A context for reading one page."""

    def __init__(self, count: int = 0) -> None:
        self.count = count

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, trace: object) -> bool:
        is_damage = isinstance(error, DamagedBody | ValueError)  # the latter: a record does not unpack
        self.count += is_damage
        return is_damage

    def report(self) -> None:
        if self.count:
            raise DamagedBody(
                f"Left out {self.count:,} damaged page{'s' * (self.count > 1)}, which `sitewalk check` names; "
                "fetch the pages again with `sitewalk crawl --recrawl`, or restore the crawl from a copy."
            )
