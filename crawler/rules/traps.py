"""URL rule: the endless families of URLs that `trap_detector.py` has found."""

from crawler.rules.rule import Link, Refusal, SiteContext, Verdict
from storage.counters import Skip


def trap(link: Link, site: SiteContext) -> Verdict:
    """It rests on what one visit has read, so `why` tells of it from the refusals that the detector has noted."""
    return Refusal(Skip.TRAP, depends_on_referrer=True) if link.entry and site.traps.refuse(link.entry) else 0
