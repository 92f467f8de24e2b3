"""Rules that drop what the markup labels as furniture: menus, banners, sidebars, footers and readers' comments.

Labels mislead, so each rule spares what turns out to hold the page's text.
"""

from collections import defaultdict
from itertools import filterfalse

from crawler.extract.blocks import HEADINGS, Element
from crawler.extract.labels import (
    ARTICLE_BODY,
    BUTTONS,
    COMMENTS,
    COOKIES,
    FURNITURE,
    LIKELY_FURNITURE,
    MAIN,
    NAVIGATION,
    SELDOM_WRAPPERS,
)
from crawler.extract.selection import MOSTLY_LINKS, Measure, Selection

_SIGNS_OF_CONTENT = MAIN | {"<h1>"}
_WRAPPER_SHARE = 0.2  # of the page's weight, for an element with a sign of content
_UNMARKED_WRAPPER_SHARE = 0.5
_UNMARKED_WRAPPER_RATIO = 3  # to the weight outside all furniture
_LEAST_ARTICLE_WEIGHT = 300
_LEAST_COMMENT_WEIGHT = 100  # less is a count of comments, or a link to them
_MOST_SHARE_OF_A_LABEL = 0.25


def drop_navigation(page: Selection) -> None:
    for element in page.labelled(NAVIGATION):
        page.drop(element)


def drop_furniture(page: Selection) -> None:
    """But not a wrapper of the content, such as <div class="sidebar-layout"> or a <nav> that was never closed."""
    weight, main, furniture = page.weight(), page.main(), page.labelled(FURNITURE)
    has_sign = page.holds_any(_SIGNS_OF_CONTENT | {ARTICLE_BODY})
    has_button, total = page.holds_any(BUTTONS), weight(page.body)
    outside = total - sum(map(weight, _outermost(furniture)))
    greatest = _greatest_pieces(furniture, weight)

    def is_wrapper(element: Element) -> bool:
        if main and element.holds(main):
            return True
        if has_sign(element):
            return greatest[element] > _WRAPPER_SHARE * total
        is_about_cookies = page.labels[element] & FURNITURE <= COOKIES and not has_button(element)  # as a policy is
        if is_about_cookies and (main.holds(element) if main else weight(element) > _UNMARKED_WRAPPER_SHARE * total):
            return True
        could_be = main.holds(element) if main else page.labels[element].isdisjoint(SELDOM_WRAPPERS)
        least = max(_UNMARKED_WRAPPER_SHARE * total, _UNMARKED_WRAPPER_RATIO * outside)
        return could_be and greatest[element] > least and not _is_menu_of_a_short_page(page, element)

    for element in filterfalse(is_wrapper, furniture):
        page.drop(element)


def drop_comments(page: Selection) -> None:
    """If they follow an article. Otherwise they are the posts of a forum's thread."""
    weight, has_sign = page.weight(), page.holds_any(_SIGNS_OF_CONTENT)
    comments = [it for it in page.labelled(COMMENTS) if not has_sign(it)]
    title = next((it for it in page.kept() if page.blocks[it].tag == "h1"), 0)
    starts = [it.start for it in comments if it.start >= title and weight(it) > _LEAST_COMMENT_WEIGHT]
    if starts:
        are_posts = sum(page.weights[it] for it in page.kept(title, min(starts))) <= _LEAST_ARTICLE_WEIGHT
    else:
        are_posts = sum(map(weight, _outermost(comments))) > _UNMARKED_WRAPPER_SHARE * weight(page.body)
    if not are_posts:
        for comment in comments:
            page.drop(comment)


def drop_likely_furniture(page: Selection) -> None:
    """Unless the elements with a label hold much of the text between them: then this page gives it to content."""
    weight, is_spared = page.weight(), page.holds_any(_SIGNS_OF_CONTENT | {"<pre>"})
    total = weight(page.body)
    by_label = defaultdict(list)
    for element in page.labelled(LIKELY_FURNITURE):
        first = page.blocks[element.start]
        opens_an_answer = first.parent.tag in HEADINGS or (element.tag == "button" and first.text[-1] in "?\uff1f")
        if weight(element) and not is_spared(element) and not opens_an_answer:
            for label in page.labels[element] & LIKELY_FURNITURE:
                by_label[label].append(element)
    for elements in by_label.values():
        if sum(map(weight, _outermost(elements))) <= _MOST_SHARE_OF_A_LABEL * total:
            for element in elements:
                page.drop(element)


def _is_menu_of_a_short_page(page: Selection, element: Element) -> bool:
    """Links with a paragraph beside them. With no more than a heading, they are a site map."""
    beside = page.kept(0, element.start) + page.kept(element.end)
    is_links = page.link_size()(element) > MOSTLY_LINKS * page.size()(element)
    return is_links and any(page.blocks[it].tag == "p" for it in beside)


def _outermost(elements: list[Element]) -> list[Element]:
    outermost: list[Element] = []
    for element in reversed(elements):
        if not (outermost and outermost[-1].holds(element)):
            outermost.append(element)
    return outermost


def _greatest_pieces(furniture: list[Element], weight: Measure) -> dict[Element, float]:
    """For each, the most weight that it or any furniture in it has of its own: many widgets add up to no article."""
    greatest: dict[Element, float] = {}
    earlier: list[Element] = []
    for element in furniture:
        inside = []
        while earlier and element.holds(earlier[-1]):
            inside.append(earlier.pop())
        greatest[element] = max([weight(element) - sum(map(weight, inside)), *(greatest[it] for it in inside)])
        earlier.append(element)
    return greatest
