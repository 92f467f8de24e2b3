"""Endless sites are left early, and long or terse ones are taken whole. All are generated."""

import calendar
import datetime
import itertools
import random
import re
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.answers import page, plain, redirect, routes
from tests.visit.driver import Driver

BUDGET = 3000
_serial = itertools.count()


def words(seed, count=3):
    """From a small vocabulary, so that only their order is new."""
    return " ".join(random.Random(seed).choices([a + b for a in "bdgklmnprst" for b in ("ax", "ex", "ow")], k=count))


def numbers_in(target):
    return [int(number) for number in re.findall(r"-?[0-9]+", target)]


def months(target):
    (month,) = numbers_in(target)
    heading = f"{calendar.month_name[month % 12 + 1]} {month // 12}"
    return page(f"/c?n={month + 1}", f"/c?n={month - 1}", text=f"{heading}<p>No events. 0.{next(_serial):04} s")


def days(target):
    """Each page links to every day of its month, and to other months and years."""
    day = datetime.date(*numbers_in(target))
    others = [day.replace(day=number) for number in range(1, 29)]
    others += [day + datetime.timedelta(step) for step in (31, -31, 365, -365)]
    return page(*(f"/events/{other:%Y/%m/%d}" for other in others), text=f"{day:%A, %d %B %Y}<p>Nothing planned.")


def relative_links(target):
    return page(*(f"{name}/" for name in "abcdefghij"), text="Welcome")


def counted_steps(target):
    return page("more/", "next/", text=f"You are at {target}, as visitor {48_211 + next(_serial)}.")


def facets(target):
    chosen = dict(parse_qsl(target.partition("?")[2]))
    choices = [{**chosen, key: value} for key in ("colour", "size", "make", "use", "age") for value in "abcdef"]
    shown = random.Random(target).sample(range(60), 12)
    listing = "".join(f"<li>{words(item)}" for item in shown)
    return page(*(f"/shop?{urlencode(choice)}" for choice in choices), text=f"Showing {chosen.values()}{listing}")


def numbered_facets(target):
    """Its heading names the choices, which the URL only numbers."""
    chosen = dict(parse_qsl(target.partition("?")[2]))
    choices = [{**chosen, key: value} for key in ("colour", "size", "make", "use", "age") for value in range(5)]
    heading = " ".join(words(key + value, 1) for key, value in chosen.items())
    return page(*(f"/shop?{urlencode(sorted(choice.items()))}" for choice in choices), text=heading)


def unknown_session(target):
    return page(*(f"/{name}?visitor={random.Random(next(_serial)).getrandbits(96):x}" for name in "ab"), text="Hello")


def login_loop(target):
    return page("/login?" + urlencode({"next": target}), "/join?" + urlencode({"next": target}), text="Please sign in")


def site(start, answer):
    def serve(hit):
        return (
            None
            if hit.target == "/robots.txt"
            else page(start, text="Home")
            if hit.target == "/"
            else answer(hit.target)
        )

    return serve


@pytest.mark.parametrize(
    ("start", "answer", "most"),
    [
        ("/c?n=24300", months, 150),
        ("/events/2025/06/15", days, 800),
        ("/x/", relative_links, 200),
        ("/x/", counted_steps, 120),
        ("/shop", facets, 250),
        ("/shop", numbered_facets, 600),
        ("/a", unknown_session, 150),
        ("/login", login_loop, 200),
    ],
)
def test_a_trap_is_left(store, start, answer, most):
    driver = Driver(store, site(start, answer), pages_per_visit=BUDGET)
    assert driver.turn().ending == "finished"
    assert len(driver.sent) < most and store.counters().skipped["trap"]


def test_a_trap_is_left_though_each_turn_has_one_request_and_revisits_go_no_further(store):
    driver = Driver(store, site("/c?n=24300", months), delay=30)
    driver.visit(contended=True)
    requests = [len(driver.sent)]
    driver.site.history.is_recrawl = True
    for _ in range(4):
        driver.site.visit, driver.sent = driver.site.visit + 1, []
        driver.visit()
        requests.append(len(driver.sent))
    assert max(requests) < 150 and requests[-1] == requests[-2]


def test_the_rules_can_be_turned_off(store):
    driver = Driver(store, site("/c?n=24300", months), pages_per_visit=300, trap_rules=False)
    assert driver.turn().ending == "budget"


def archive(target):
    (number,) = numbers_in(target)
    return page(*[f"/blog?page={number + 1}"] * (number < 500), text=words(number, 40))


def priced_chain(target):
    (number,) = numbers_in(target)
    return page(*[f"/item/{number + 1}"] * (number < 500), text=f"Part {number}: ${number * 37 % 9000 + 50}.95")


def silent_lists(target):
    """Lists that name nothing, of items that say three words."""
    (number,) = numbers_in(target)
    if target.startswith("/item"):
        return page(text=words(number, 4))
    items = (f"/item?id={4 * number + offset}" for offset in range(4))
    return page(*items, *[f"/list?page={number + 1}"] * (number < 150), text=f"Page {number}")


def one_long_list(target):
    return (
        page(*(f"/a/b/c/d/e/{number}?x=1&y=2" for number in range(1200)), text="All parts")
        if target == "/all"
        else page()
    )


def daily_posts(target):
    day = datetime.date(*numbers_in(target))
    before = day - datetime.timedelta(1)
    return page(*[f"/{before:%Y/%m/%d}/"] * (before.year >= 2024), text=words(target, 30) if day.day == 1 else "")


def dated_indexes(target):
    """Years, months and days, of which only the days have something to say."""
    below = {0: range(2010, 2020), 1: range(1, 13), 2: range(1, 4)}.get(len(numbers_in(target)), ())
    return page(*(f"{target}{number:02}/" for number in below), text="" if below else words(target, 30))


def directory_listings(target):
    below = {2: [f"p{words(number, 4).replace(' ', '')}/" for number in range(150)], 3: ["docs/"], 4: ["html/"]}
    names = below.get(target.count("/"), [])
    return page(*names, text=f"Index of {target}" if names else words(target, 30))


def forum(target):
    """The link to the first page of a topic is the topic again, and the first hundred topics have no other."""
    if target == "/forum":
        return page(*(f"/topic?t={topic}" for topic in range(110)), text="Topics")
    topic, number, *_ = *numbers_in(target), 1
    pager = (f"/topic?t={topic}&page={other}" for other in range(1, 2 if topic < 100 else 4))
    return page(*pager, text=words(f"{topic} {number}", 30))


def talks(target):
    """Their ids look like those of sessions."""
    links = (f"/talk?sid={random.Random(number).getrandbits(128):032x}" for number in range(50))
    return page(*links, text="Programme") if target == "/talks" else page(text=words(target, 9))


def mirrored(target):
    """Two versions of a manual that say the same."""
    if target == "/docs":
        return page("/docs/one/0", "/docs/two/0")
    (number,) = numbers_in(target)
    return page(*(str(child) for child in range(3 * number + 1, min(3 * number + 4, 400))), text=words(number, 20))


@pytest.mark.parametrize(
    ("start", "answer", "pages"),
    [
        ("/blog?page=1", archive, 500),
        ("/item/1", priced_chain, 500),
        ("/list?page=1", silent_lists, 750),
        ("/all", one_long_list, 1201),
        ("/2024/12/31/", daily_posts, 366),
        ("/docs", mirrored, 801),
        ("/log/", dated_indexes, 1 + 10 + 120 + 360),
        ("/pub/", directory_listings, 1 + 3 * 150),
        ("/forum", forum, 1 + 2 * 110 + 20),
        ("/talks", talks, 51),
    ],
)
def test_a_long_or_terse_site_is_taken_whole(store, start, answer, pages):
    driver = Driver(store, site(start, answer), delay=0)
    driver.turn()
    assert store.state(driver.site.name).pages == pages + 1 and not store.counters().skipped


def test_an_archive_beside_a_calendar_does_not_keep_it_going(store):
    def answer(target):
        if target == "/index":
            return page("/index?view=c&month=24300", "/index?view=blog&page=1")
        (number,) = numbers_in(target)
        onward = target.replace(str(number), str(number + 1))
        return page(*[onward] * (number != 400), text=words(number, 9) if "blog" in target else "No events")

    driver = Driver(store, site("/index", answer))
    driver.turn()
    assert "/index?view=blog&page=400" in driver.targets and len(driver.sent) < 480


def test_a_calendar_that_quotes_the_articles_does_not_pass_them_off_as_new(store):
    def answer(target):
        if target == "/stories":  # barren, so that the stories are weighed though they add no URL
            return page(*(f"/story/{number}" for number in range(300)), "/c?n=24300", text="Stories")
        (number,) = numbers_in(target)
        if target.startswith("/c?"):
            return page(f"/c?n={number + 1}", text=f"No events<p>{words(number % 300, 12)}<p>Home")
        return page(text=f"{words(-number - 0.5, 5)}<p>{words(number, 12)}<p>Home")

    driver = Driver(store, site("/stories", answer))
    driver.turn()
    assert "/c?n=24300" in driver.targets and len(driver.sent) < 300 + 100


def test_a_sitemap_leads_past_a_dry_pattern(store):
    table = {"/robots.txt": plain("Sitemap: /map"), "/map": lambda hit: plain(f"http://{hit.host}/c?n=25500")}
    driver = Driver(store, lambda hit: routes(table)(hit) if hit.target in table else site("/c?n=24300", months)(hit))
    driver.turn()
    assert "/c?n=25500" in driver.targets


def test_one_spelling_with_a_session_id_or_tracking_is_fetched_and_as_written(store):
    spellings = ["/a?utm_source=1&x=2", "/a?x=2&fbclid=2", "/a;jsessionid=0123456789?x=2", "/b", "/b?gclid=3", "/r"]
    table = {"/": page(*spellings, "/story?sid=1", "/story?sid=2"), "/r": redirect("/r?PHPSESSID=0123456789")}
    driver = Driver(store, routes(table), connections=1)
    driver.turn()
    fetched = [spellings[0], "/b", "/r", "/r?PHPSESSID=0123456789", "/story?sid=1", "/story?sid=2"]
    assert sorted(driver.targets[2:]) == sorted(fetched)
    assert store.counters().skipped == {"session id or tracking parameter": 3}


def test_a_fruitful_page_vouches_for_a_url_that_a_barren_one_queued(store):
    empty = [f"/cal?day={number}" for number in range(100)]
    table = {"/": page("/cal?day=101", "/news", text="Home"), "/cal?day=101": page("/cal?day=100")}
    table |= {"/cal?day=100": page(*empty), "/news": page("/party"), "/party": page(empty[-1], text="Bring a cake")}
    driver = Driver(store, routes(table | dict.fromkeys(empty, page())), connections=1)
    driver.turn()
    assert empty[-2] not in driver.targets and empty[-1] in driver.targets


def test_expired_session_ids_do_not_pile_up_over_visits(store):
    def answer(hit):
        path, _, session = hit.target.partition("?PHPSESSID=")
        if session != str(driver.site.visit):
            return None if path == "/robots.txt" else redirect(f"{path}?PHPSESSID={driver.site.visit}", 302)
        return page(*(f"/{number}?PHPSESSID={session}" for number in range(10)), text=words(path))

    driver = Driver(store, answer)
    for driver.site.visit in range(1, 14):
        driver.sent = []
        driver.turn()
    assert len(driver.sent) <= 24 and store.state(driver.site.name).pages == 11


@pytest.mark.parametrize(("seed", "trap_rules"), [("/?utm_source=1", True), ("/", False)])
def test_a_tracked_url_that_redirects_is_not_asked_for_at_every_turn_or_link(store, seed, trap_rules):
    table = {f"/{number}": page(f"/{number + 1}", "/?utm_source=1") for number in range(10)}
    table |= {"/": page("/0"), "/?utm_source=1": redirect("/")}
    driver = Driver(store, routes(table), ["http://{}" + seed], delay=30, pages_per_visit=100, trap_rules=trap_rules)
    driver.site.history.is_recrawl = True
    for driver.site.visit in 1, 2, 3:
        driver.sent = []
        assert driver.visit(contended=True).ending == "finished"
        assert driver.targets.count("/?utm_source=1") <= 2 and "/10" in driver.targets
