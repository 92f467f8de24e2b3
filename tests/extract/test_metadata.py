import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from resiliparse.parse.html import HTMLTree

from crawler.extract.metadata import MAX_DESCRIPTION_CHARS, description, published_at

DATE, OTHER = "2024-03-01T10:00:00+01:00", "2021-07-09"
TIME, OTHER_TIME = f'<time datetime="{DATE}">then</time>', f'<time datetime="{OTHER}">then</time>'
MICRODATA = f'<meta itemprop=datePublished content="{DATE}">'


def script(source):
    return f'<script type="application/ld+json">{source if isinstance(source, str) else json.dumps(source)}</script>'


def item(kind, date=DATE, **others):
    return {"@type": kind, "datePublished": date, **others}


def meta(name, content=DATE):
    return f'<meta name="{name}" content="{content}">'


def scope(kind, inner):
    return f'<div itemscope itemtype="https://schema.org/{kind}">{inner}</div>'


DATED = {
    "OpenGraph": f'<meta property="article:published_time" content="{DATE}">',
    "Dublin Core": meta("DC.date.issued"),
    "another spelling": meta("publish-date"),
    "JSON-LD": script(item("NewsArticle")),
    "a graph": script({"@graph": [item("ImageObject", OTHER), item(["Thing", "BlogPosting"])]}),
    "a main entity": script([{"@type": "QAPage", "mainEntity": item("Question", answer=item("Answer", OTHER))}]),
    "a page": script(item("WebPage")),
    "a post before its page": script([item("WebPage", OTHER), item("Article")]),
    "untidy JSON": script(f'//<![CDATA[\n{{"@type":"Article","name":"a\nb","datePublished":"{DATE}"}};//]]>'),
    "after broken JSON": script('{"datePublished":') + script(item("Article")),
    "after a placeholder": meta("pubdate", "0001-01-01") + script(item("Article")),
    "the more exact of two": meta("pubdate", "2024-03-01") + script(item("Article")),
    "the one with a zone": meta("pubdate", "2024-03-01 10:00") + script(item("Article")),
    "the head before the body": meta("pubdate") + f"<article>{OTHER_TIME}</article>",
    "microdata": scope("Article", MICRODATA + scope("Comment", MICRODATA.replace(DATE, OTHER))),
    "hAtom": f'<abbr class="published" title="{DATE}"></abbr><time class=updated datetime={OTHER}></time>',
    "pubdate": f'<time pubdate datetime="{DATE}"></time>{OTHER_TIME}',
    "a byline": f"<p class=byline>By Ann, {TIME}</p>",
    "a post's footer": f"<article><footer>{TIME}</footer></article><footer>{OTHER_TIME}</footer>",
    "beside its update": f"<article><p>{TIME}<p>Updated {OTHER_TIME}</article>",
    "above comments": f"<article>{TIME}</article><div id=comments><article>{OTHER_TIME}</article></div>",
    "a post about reviews": f'<body class=comments-open><article class="tag-reviews has-comments">{TIME}</article>',
}
UNDATED = {
    "a copyright": "<footer>© 2019</footer>",
    "a site's footer": f"<footer><p class=date>{TIME}</footer>",
    "a modification": meta("article:modified_time") + meta("date") + script({"@type": "Article", "dateModified": DATE}),
    "an update": f"<article>Last updated {TIME}</article>",
    "an update by its class": f"<article><p class=modified>{TIME}</article>",
    "a comment": script(item("Comment")) + scope("Comment", MICRODATA) + f"<article class=comment>{TIME}</article>",
    "a review": script({"@type": "Product", "review": item("Review")}) + scope("Review", MICRODATA),
    "a book": script(item("Book")) + scope("Book", MICRODATA),
    "a related article": f"<aside><article>{TIME}</article></aside><div class=related>{scope('Article', MICRODATA)}",
    "an event": f"<div class=event-date>{TIME}</div>",
    "a time that is no byline": f"<p>We open on {TIME}</p>",
    "a time in prose": f"<article><p>{'word ' * 50}{TIME}</article>",
    "a list of one day's posts": f"<article>{TIME}</article>" * 2,
    "a list in microdata": scope("BlogPosting", MICRODATA) * 2,
    "a list in JSON-LD": script([item("Article", headline="A"), item("Article", "2024-03-01", headline="B")]),
    "a list's entry": script({"@type": "ItemList", "itemListElement": [item("Article")]}),
    "a collection": script([item("CollectionPage"), item("Article")]),
    "a collection of one": script({"@type": "CollectionPage"}) + f"<article>{TIME}</article>",
    "a contradiction": meta("pubdate", OTHER) + script(item("Article")),
    "an ambiguous date": meta("pubdate", "03/04/2020"),
    "an overflow": meta("pubdate", "9999-12-31T23:59:59-12:00") + meta("pubdate", "0001-01-01T00:00:00+12:00"),
    "deep JSON": script('{"datePublished":' + "[" * 100_000),
    "a huge number": script('{"datePublished":' + "1" * 5000 + "}"),
}
DESCRIBED = [
    (script(item("Product", description="<p>Holds <b>two</b> cups, 1 < 2</p>")), "Holds two cups, 1 < 2"),
    (meta("og:description", "second") + meta("Description", " One\n two&nbsp;&amp; "), "One two &"),
    (meta("description", " ") + '<meta property="og:description" content="Graph">', "Graph"),
    (meta("twitter:description", "Card") + script(item("Article", description="later")), "Card"),
    (script(item("Product", description="Q&amp;A \ud800\0")), "Q&A"),
    (script([item("WebPage", description="page"), item("Article", description="post")]), "post"),
    (meta("description", "x" * 5000), "x" * MAX_DESCRIPTION_CHARS),
    (script([item("Product", description="one"), item("Product", description="two")]), None),
    (script(item("Organization", description="us")) + meta("og:image:description", "a cat"), None),
    ("<meta name=description><p>Text", None),
]


@pytest.mark.parametrize("case", DATED)
def test_a_page_has_the_date_that_it_declares(case):
    assert published_at(HTMLTree.parse(DATED[case])).isoformat() == "2024-03-01T09:00:00+00:00"


@pytest.mark.parametrize("case", UNDATED)
def test_other_dates_are_not_the_pages(case):
    assert published_at(HTMLTree.parse(UNDATED[case])) is None


def test_a_date_without_a_time_or_zone_is_in_utc():
    assert published_at(HTMLTree.parse(meta("pubdate", "2024-03-01"))) == datetime(2024, 3, 1, tzinfo=UTC)
    assert published_at(HTMLTree.parse(meta("pubdate", "2024-03-01T10:00"))) == datetime(2024, 3, 1, 10, tzinfo=UTC)


def test_the_description_is_the_first_that_is_about_the_page():
    assert [description(HTMLTree.parse(html)) for html, _ in DESCRIBED] == [wanted for _, wanted in DESCRIBED]


KEYS = st.sampled_from(["@type", "@graph", "mainEntity", "datePublished", "description", "headline"])
VALUES = st.sampled_from([None, 1, "Article", DATE, "\udc00", [], [[]], {}, [item("Article")], item("WebPage", {})])


@settings(max_examples=40)
@given(st.dictionaries(KEYS, VALUES), st.lists(st.sampled_from([*DATED.values(), TIME, "<time>"]), max_size=2))
def test_any_declarations_are_read_and_the_tree_is_left_as_it_was(fields, parts):
    tree = HTMLTree.parse(script(item("Article") | fields) + "".join(parts))
    before, moment = str(tree), published_at(tree)
    assert moment is None or moment.tzinfo is UTC
    assert (description(tree) or "").isprintable()
    assert str(tree) == before
