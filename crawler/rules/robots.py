"""URL rule: robots.txt, as far as it has been read. The gate sends nothing to an origin before it has."""

from crawler.rules.rule import Link, Refusal, SiteContext, Verdict
from crawler.web import robots
from crawler.web.urls import origin_of
from storage.counters import Skip


def disallowed(link: Link, site: SiteContext) -> Verdict:
    if (rules := site.robots_for(link.url)) is None or rules.allow(link.url):
        return 0

    def explain() -> str:
        line = robots.deciding_line(rules.content, site.settings.agent, link.url)
        assert line
        whom = site.settings.agent if line.names_us else "all robots"
        return f"Line {line.number} of {origin_of(link.url).text}/robots.txt forbids it to {whom}: {line.text[:200]}"

    return Refusal(Skip.ROBOTS, explain)
