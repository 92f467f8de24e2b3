"""What a lookup found."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Answer:
    """With no addresses, the host either has none or, if `failed`, nobody could say."""

    host: str
    addresses: tuple[str, ...] = ()
    ttl: int = 0
    failed: bool = False
