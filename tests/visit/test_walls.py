"""A wall changes no stored page, and what an owner says goes through."""

import itertools
import random
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.web.http import Reply
from crawler.supervisor import revisit
from crawler.visit.robots import KNOWN_RULES_SECONDS
from crawler.visit.turn import TurnReport
from storage.db.keys import hash_of, shard_of
from storage.frontier.site_state import VisitStats
from storage.sites.records import ExtraHosts, History
from tests.answers import html, page, plain, redirect, routes, tree
from tests.visit.driver import Driver

HTML = {"Content-Type": "text/html"}
NOINDEX = '<meta name="robots" content="noindex">'
ANUBIS = f'{NOINDEX}<script id="anubis_challenge" type="application/json">{{}}</script>'
CHALLENGES = {
    "Cloudflare": Reply(b"<title>Just a moment...</title>", 403, HTML | {"CF-Mitigated": "challenge"}),
    "AWS WAF": Reply(b"", 202, HTML | {"x-amzn-waf-action": "challenge"}),
    "Vercel": Reply(b"Checkpoint", 429, HTML | {"x-vercel-mitigated": "challenge"}),
    "DataDome": Reply(b"Please enable JS", 403, HTML | {"x-datadome": "protected", "x-dd-b": "1"}),
    "Anubis": Reply(ANUBIS.encode()),
}
dice = random.Random(1)


def prose(key):
    letters = random.Random(key)
    return " ".join("".join(letters.choices("abcdefghiklmnop", k=6)) for _ in range(30))


def articles(size):
    """As `tree`, with a text of its own on each page."""

    def answer(hit):
        reply = tree(size)(hit)
        return reply and Reply(reply.body + f"<p>{prose(hit.target)}</p>".encode())

    return answer


def sent_to(location, landing):
    return lambda hit: landing if hit.target.startswith("/gate") else redirect(location(hit), 302)


WALLS = {name: lambda hit, reply=reply: reply for name, reply in CHALLENGES.items()} | {
    "401": lambda hit: Reply(b"no", 401),
    "403": lambda hit: Reply(b"no", 403),
    "mixed refusals": lambda hit: Reply(b"no", dice.choice([400, 403, 406, 418])),
    "holding page": lambda hit: page(text="Back in an hour"),
    "soft 404": lambda hit: Reply(b"<title>404</title><h1>Page not found</h1>"),
    "with links": lambda hit: page("/status", "/", text="Back in an hour"),
    "empty": lambda hit: Reply(b""),
    "with a token": lambda hit: Reply(f"{NOINDEX}<p>Checking you</p><script>c={dice.random()}</script>".encode()),
    "with an id": lambda hit: page(text=f"Ray {dice.getrandbits(64):x}. Try in {dice.randrange(60)} s"),
    "with the URL": lambda hit: page(text=f"Access to {hit.target} is paused"),
    "in JSON": lambda hit: Reply(b'{"error": "maintenance"}', headers={"Content-Type": "application/json"}),
    "in JSON with an id": lambda hit: Reply(b'{"id": %d}' % dice.getrandbits(40), headers={"Content-Type": "a/json"}),
    "with a place in line": lambda hit: page(text=f"You are number {dice.randrange(2000):,} in the line"),
    "from several servers": lambda hit: page(text=f"Down for maintenance. Served by {dice.choice(['ann', 'bob'])}"),
    "with a status page": lambda hit: page(text=prose("ok")) if hit.target == "/ok" else page("/ok", text="Back soon"),
    "redirect in two steps": lambda hit: (
        page(text="Back soon")
        if hit.target == "/sso/in"
        else redirect(*{"/sso": ("/sso/in", 301)}.get(hit.target, ("/sso", 302)))
    ),
    "redirect with a UUID": sent_to(lambda hit: f"/gate/{UUID(int=dice.getrandbits(128))}", page(text="Wait here")),
    "redirect with the path": sent_to(lambda hit: f"/gate{hit.target}", page(text="Wait here")),
    "refresh": lambda hit: Reply(b'<meta http-equiv=refresh content="0; url=/gate">Wait'),
    "redirect": sent_to(lambda hit: "/gate", page(text="Back in an hour")),
    "redirect with a way back": sent_to(lambda hit: f"/gate?next={hit.target}", page(text="Sign in")),
    "redirect with a token": sent_to(lambda hit: f"/gate/{dice.getrandbits(128):032x}", Reply(b"", 403)),
    "redirect to another site": lambda hit: redirect("http://status.example/", 307),
    "redirect to itself": lambda hit: redirect(hit.target, 302),
}


class Site:
    """A crawled site, whose answers may then be changed."""

    def __init__(self, store, answer, robots=None, **settings):
        self.real, self.wall, self.robots = answer, None, robots
        self.driver = Driver(store, self._answer, **settings)
        self.store, self.name = store, self.driver.site.name
        self.driver.visit()

    def _answer(self, hit):
        if hit.target == "/robots.txt":
            return self.robots
        return (self.wall and self.wall(hit)) or self.real(hit)

    @property
    def good(self):
        pages = self.store.shard(shard_of(self.name)).page_records(hash_of(self.name))
        return {it.url: (it.digest, it.all_directives) for _, it in pages if it.is_good}

    def revisit(self, days=1, **options):
        self.driver.site.visit += 1
        return self.go_on(days, **options)

    def go_on(self, days=1, **options):
        self.driver.now, self.driver.sent = self.driver.now + days * 86_400, []
        return self.driver.visit(**options)


def turning(wall, first, last=10**9):
    """The wall answers only these of the requests."""
    count = itertools.count()
    return lambda hit: wall(hit) if first <= next(count) < last else None


@pytest.mark.parametrize("size", [3, 40])
@pytest.mark.parametrize("wall", WALLS)
def test_a_wall_changes_no_page_gets_few_requests_and_is_forgotten_once_it_falls(store, wall, size):
    site = Site(store, articles(size))
    before, site.wall = site.good, WALLS[wall]
    first = site.revisit()
    for report in first, site.go_on(), site.revisit():
        assert report.ending == "wall"
        assert report.wall_since == first.wall_since and len(site.driver.sent) <= 20
    assert first.stats.last_error.startswith("a wall since 1970-01-02T") and site.good.items() >= before.items()
    assert len(site.good) <= len(before) + 1  # a page to which the wall links
    assert wall not in CHALLENGES or wall in first.stats.last_error
    site.wall = None
    assert site.go_on().ending == "finished" and site.good.items() >= before.items()
    assert store.state(site.name).wall is None and store.state(site.name).queued == 0


@settings(max_examples=45)
@given(
    wall=st.sampled_from(list(WALLS)),
    first=st.integers(0, 29),
    length=st.sampled_from([2, 3, 7, 10**9]),
    connections=st.integers(1, 4),
    delay=st.sampled_from([0, 1, 30]),
    budget=st.sampled_from([5, 12, 1000]),
    seconds=st.lists(st.sampled_from([0.01, 0.2]), min_size=1, max_size=4),
)
def test_no_page_is_lost_whenever_a_wall_rises_or_falls(
    store, wall, first, length, connections, delay, budget, seconds
):
    """With a delay of 30 s, each request has a turn of its own."""
    dice.seed(first)
    site = Site(store, articles(30), connections=connections)
    before, site.wall = site.good, turning(WALLS[wall], first, first + length)
    site.driver.settings = type(site.driver.settings)(connections=connections, delay=delay, pages_per_visit=budget)
    site.driver.answer_seconds = itertools.cycle(seconds).__next__
    for _ in range(3):
        site.revisit(contended=True)
        assert site.good.items() >= before.items()
        assert len(site.driver.sent) <= budget + 1


@pytest.mark.parametrize("wall", ["403", "redirect", "holding page"])
def test_a_page_that_has_just_been_rewritten_does_not_vouch_for_a_wall_after_it(store, wall):
    table = {}
    site = Site(store, lambda hit: table.get(hit.target) or articles(30)(hit))
    before = site.good
    table["/"], site.wall = page("/1", text=prose("news") * 2), turning(WALLS[wall], 1)
    assert site.revisit().ending == "wall"
    assert [url for url, kept in before.items() if site.good.get(url) != kept] == [f"http://{site.name}/"]


@pytest.mark.parametrize("wall", ["Cloudflare", "Anubis", "403", "holding page", "with a token", "redirect"])
@pytest.mark.parametrize("is_home_cached", [False, True])
def test_urls_that_meet_a_wall_in_a_first_visit_are_fetched_after_it(store, wall, is_home_cached):
    rising = turning(WALLS[wall], 10)
    site = Site(
        store,
        lambda hit: articles(60)(hit) if is_home_cached and hit.target == "/" else rising(hit) or articles(60)(hit),
    )
    assert store.state(site.name).wall and len([url for url in site.good if "gate" not in url]) == 10 + is_home_cached
    site.real = articles(60)
    assert site.go_on().ending == "finished" and site.good.keys() >= {f"http://{site.name}/{n}" for n in range(1, 60)}
    assert all(prose(f"/{n}").encode() in site.driver.page(f"/{n}").content for n in range(1, 60))


@pytest.mark.parametrize("challenge", CHALLENGES)
def test_a_challenge_is_a_wall_even_on_a_site_of_one_page(store, challenge):
    site = Site(store, lambda hit: CHALLENGES[challenge])
    assert not site.good and store.state(site.name).wall and site.driver.targets == ["/robots.txt", "/"]


@pytest.mark.parametrize(
    "reply",
    [
        Reply(html(text="a").encode(), headers=HTML | {"x-datadome": "protected"}),
        Reply(html(text='Anubis writes &lt;script id="anubis_challenge"&gt; into its pages').encode()),
        Reply(b'<h2 id="anubis_challenge">The challenge</h2>'),
    ],
)
def test_what_only_looks_like_a_challenge_is_stored(store, reply):
    assert len(Site(store, lambda hit: reply).good) == 1


@pytest.mark.parametrize(
    ("word", "status", "directives"),
    [
        (lambda hit: Reply(b"", 404), 404, []),
        (lambda hit: Reply(b"", 410), 410, []),
        (lambda hit: redirect("http://new.example/", 301), 301, []),
        (lambda hit: redirect("http://new.example/", 308), 308, []),
        (lambda hit: Reply(NOINDEX.encode() + articles(30)(hit).body), 200, ["noindex"]),
        (lambda hit: page(text=prose(f"new {hit.target}")), 200, []),
    ],
)
def test_what_an_owner_says_of_every_page_takes_one_request_each(store, word, status, directives):
    site = Site(store, articles(30))
    before, site.wall = site.good, word
    assert site.revisit().ending == "finished" and len(site.driver.sent) == 31
    pages = [store.get(site.name, url).page for url in before]
    assert {(it.status, *it.directives) for it in pages} == {(status, *directives)}
    assert not any(site.good.get(url) == kept for url, kept in before.items())


@pytest.mark.parametrize(
    "word",
    [
        lambda hit: page(text=f"{hit.target} in its second edition"),
        lambda hit: Reply(f"{NOINDEX}<p>{prose('new' + hit.target)}".encode()),
        lambda hit: redirect(f"http://new.example{hit.target}", 302),
        lambda hit: page(text=prose(hit.target)) if "/en/" in hit.target else redirect(f"/en{hit.target}", 302),
        lambda hit: page(text=prose(hit.target)) if "?" in hit.target else redirect(f"/i.php?p={hit.target}", 302),
    ],
)
def test_a_change_of_every_page_to_something_of_its_own_is_no_wall(store, word):
    site = Site(store, routes({"/": page(*(f"/{name}" for name in "abcdefghijklmnopqrst"))}))
    before, site.wall = site.good, word
    assert site.revisit().ending == "finished"
    assert not [url for url, kept in before.items() if site.good.get(url) == kept]


@pytest.mark.parametrize(
    ("closed", "is_from_the_start"),
    [
        *itertools.product(["403", "401", "redirect with a way back", "holding page"], [True, False]),
        ("Cloudflare", True),
    ],
)
def test_a_members_area_is_no_ban(store, closed, is_from_the_start):
    members, topics = [f"/member/{n}" for n in range(150)], [f"/topic/{n}" for n in range(5)]

    def real(hit):
        return page(*members, *topics) if hit.target == "/" else page(text=prose(hit.target))

    def area(hit):
        return WALLS[closed](hit) if hit.target.startswith(("/member", "/gate")) else None

    site = Site(store, (lambda hit: area(hit) or real(hit)) if is_from_the_start else real)
    if not is_from_the_start:
        site.wall = area
        site.revisit()
    state, asked = store.state(site.name), site.driver.targets
    assert state.wall is None and state.streak is None and state.queued == 0 and set(asked) >= {*members, *topics}
    with_text = [it for it in members if (stored := site.driver.page(it)) and prose(it).encode() in stored.content]
    assert not with_text
    assert not is_from_the_start or len([it for it in asked if "gate" not in it]) < 180


@pytest.mark.parametrize("ban_after", [60, 1000])
def test_the_home_page_is_the_control_for_an_area_that_is_known_to_be_closed(store, ban_after):
    members, topics = [f"/member/{n}" for n in range(150)], [f"/topic/{n}" for n in range(30)]
    ban = turning(WALLS["403"], ban_after)

    def real(hit):
        if hit.target.startswith("/member"):
            return WALLS["403"](hit)
        return page(*members, *topics) if hit.target == "/" else page(text=prose(hit.target))

    site = Site(store, lambda hit: ban(hit) or real(hit))
    asked, is_banned = site.driver.targets, ban_after < 150
    assert bool(store.state(site.name).wall) == is_banned and (set(asked) >= set(members)) != is_banned
    assert asked.count("/") > 1 and (is_banned or sorted(it for it in asked if it in topics) == sorted(topics))


def test_one_page_for_every_url_is_no_wall_and_nor_is_its_change(store):
    shell = [page(*(f"/{n}" for n in range(40)), text="Please enable JavaScript")]
    site = Site(store, lambda hit: shell[0])
    assert len(site.good) == 41 and len(site.driver.sent) == 42
    shell[0] = page(*(f"/{n}" for n in range(40)), text="This application needs a newer browser")
    assert site.revisit().ending == "finished" and len(site.driver.sent) < 60
    assert all(store.get(site.name, url).content == shell[0].body for url in site.good)


@pytest.mark.parametrize("wall", ["Cloudflare", "403", "holding page", "redirect"])
def test_a_wall_that_spares_the_home_page_is_a_wall(store, wall):
    site = Site(store, articles(40))
    before, site.wall = site.good, lambda hit: None if hit.target == "/" else WALLS[wall](hit)
    assert {site.revisit().ending for _ in range(7)} == {"wall"} and site.good == before
    assert site.revisit(days=2).ending == "finished"  # no cache holds a page for a week


def test_a_wall_that_lets_files_through_is_a_wall(store):
    links = [f"/{n}{'.txt' * (n % 2)}" for n in range(40)]
    site = Site(store, lambda hit: plain(hit.target) if "." in hit.target else page(*links, text=prose(hit.target)))
    before, site.wall = site.good, lambda hit: None if "." in hit.target else Reply(b"", 403)
    assert site.revisit().ending == "wall" and site.good == before


RULES = plain("User-agent: *\nContent-Signal: ai-train=no\nDisallow: /2\n")


@pytest.mark.parametrize("challenge", CHALLENGES)
def test_a_challenge_for_robots_txt_closes_the_site_and_keeps_its_opt_outs(store, challenge):
    site = Site(store, articles(8), RULES)
    before, site.robots = site.good, CHALLENGES[challenge]
    report = site.revisit()
    assert report.ending == "wall" and challenge in report.stats.last_error
    assert site.driver.targets == ["/robots.txt"] and site.good == before


@pytest.mark.parametrize(
    "answer", [Reply(b"", 403), Reply(b"", 401), page(text="Back soon"), plain("Down"), redirect("/robots.txt")]
)
def test_known_rules_outlast_what_may_be_a_wall_for_a_month(store, answer):
    site = Site(store, articles(8), RULES)
    before, site.robots = site.good, answer
    site.revisit()
    assert site.good == before and "/2" not in site.driver.targets
    site.revisit(days=KNOWN_RULES_SECONDS / 86_400 + 1)
    assert "/2" in site.driver.targets and not any(directives for _, directives in site.good.values())


@pytest.mark.parametrize("answer", [None, Reply(b"", 410), plain("")])
def test_an_owner_can_remove_robots_txt_at_once(store, answer):
    site = Site(store, articles(8), RULES)
    site.robots = answer
    site.revisit()
    assert "/2" in site.driver.targets


def test_a_wall_that_takes_robots_txt_away_strips_no_opt_outs(store):
    site = Site(store, articles(30), RULES)
    before, site.wall, site.robots = site.good, WALLS["403"], None
    assert site.revisit().ending == "wall" and site.good == before


def test_a_challenged_area_does_not_use_up_every_small_budget(store):
    links = [*(f"/member/{n}" for n in range(40)), "/open"]
    answer = routes({"/": page(*links)} | dict.fromkeys(links[:-1], CHALLENGES["Cloudflare"]))
    site = Site(store, answer, pages_per_visit=10)
    for _ in range(15):
        site.revisit()
    assert site.driver.page("/open")


def test_the_only_page_of_a_crawl_may_move_for_a_while(store):
    site = Site(store, lambda hit: page(text=" ".join(map(prose, range(5)))), max_depth=0)
    site.wall = lambda hit: redirect("/en/", 302) if hit.target == "/" else None
    assert site.revisit().ending == "finished" and list(site.good) == [f"http://{site.name}/en/"]


def test_robots_txt_is_read_again_after_a_wall(store):
    site = Site(store, articles(30))
    site.wall, site.robots = WALLS["403"], Reply(b"", 403)
    assert site.revisit().ending == "wall"
    site.wall, site.robots = None, RULES
    site.go_on(days=0.01)
    assert site.driver.targets[0] == "/robots.txt" and "/2" not in site.driver.targets


@pytest.mark.parametrize(
    "answer",
    [Reply(b"", 204), Reply(b"", 205), Reply(b"", 421), Reply(b"<p>", 206, HTML | {"Content-Range": "bytes 0-2/90"})],
)
def test_an_answer_without_the_whole_page_does_not_replace_it(store, answer):
    site = Site(store, articles(5))
    before, site.wall = site.good, lambda hit: answer if hit.target == "/3" else None
    site.revisit()
    assert site.good == before and site.driver.page("/3").page.status == 200


def test_the_rest_grows_with_the_age_of_the_wall():
    history, now, rests = History(state="visiting", revisit_at=None), 1000.0, []
    for _ in range(9):
        report = TurnReport("a", "wall", VisitStats(last_error="a wall"), 0, ExtraHosts(), wall_since=1000)
        history = revisit.after_turn(history, report, 86_400, now)
        rests.append(history.due_at - now)
        now = history.due_at
    assert (history.state, history.revisit_at, history.last_error) == ("waiting", None, "a wall")
    assert rests[0] == 600 and rests == sorted(rests) and rests[-1] == revisit.MAX_RETRY_SECONDS


def not_found(hit):
    return Reply(f"<h1>Page not found</h1><p>Request {dice.random()}</p>".encode())


def with_dead_links(hit):
    if hit.target == "/":
        return page("/1", "/2", *(f"/old/{n}" for n in range(40)), text=prose("/"))
    return not_found(hit) if hit.target.startswith("/old") else page(text=prose(hit.target))


def soft_404s(site):
    pages = site.store.shard(shard_of(site.name)).page_records(hash_of(site.name))
    return {it.url for _, it in pages if it.soft_404}


def test_soft_404s_in_a_row_start_no_wall_and_no_control_request(store):
    site = Site(store, with_dead_links)
    assert len(site.driver.sent) == 44 and len(soft_404s(site)) == 40
    assert site.revisit().ending == "finished" and len(site.driver.sent) == 44


def test_a_page_of_an_open_site_becomes_a_soft_404_and_comes_back(store):
    site = Site(store, with_dead_links)
    site.wall = lambda hit: not_found(hit) if hit.target == "/2" else None
    assert site.revisit().ending == "finished" and f"http://{site.name}/2" in soft_404s(site)
    site.wall = None
    assert site.revisit().ending == "finished" and len(soft_404s(site)) == 40


def test_stored_soft_404s_do_not_vouch_for_a_site_that_finds_no_page(store):
    site = Site(store, with_dead_links)
    site.wall = not_found
    for _ in range(3):
        site.revisit()
        assert len(soft_404s(site)) == 40
