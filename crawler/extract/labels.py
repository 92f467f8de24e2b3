"""What an element's tag, role, class and id say that it is."""

import re
from functools import lru_cache

from crawler.extract.blocks import HEADINGS


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A label is a <tag>, a [role or attribute], or a word of a class or an id.
MAIN = _set("<main> [main]")
ARTICLE_BODY = "[articleBody]"
COMMENTS = _set("comment comments commentlist disqus")
NAVIGATION = _set("<nav> <footer> [navigation] [search] [banner] [contentinfo] navheader navfooter docnav")
COOKIES = _set("cookie consent gdpr")
BUTTONS = _set("<button> btn button")
# These often have more text than a short page has content.
SELDOM_WRAPPERS = _set("<footer> <dialog> <select> [contentinfo] [dialog] [alertdialog]") | COOKIES
_OTHER_FURNITURE = _set("""
    <aside> <textarea> [complementary] [menu]
    nav navi navbar navigation breadcrumb footer sidebar related modal popup respond
""")
FURNITURE = NAVIGATION | SELDOM_WRAPPERS | _OTHER_FURNITURE
# These are also given to content: a shop's products may each be in a "caption", a whole article in a "widget".
LIKELY_FURNITURE = _set("""
    <button> <form> <fieldset> <figcaption> <noscript> [hidden] [aria-hidden] [display:none]
    menu submenu dropdown toolbar masthead foot search login filters facets actions btn button tooltip notice
    share sharing social newsletter subscribe signup form recommended popular recent widget ads advertisement sponsor
    author byline bio meta metadata tags categories caption credit copyright disclaimer disclosure
    rating reviews signature user profile postprofile badge
""")
_KNOWN = MAIN | COMMENTS | FURNITURE | LIKELY_FURNITURE | {ARTICLE_BODY, "<h1>", "<pre>"}

_ATTRIBUTE = re.compile(r'([^ =]++)="([^"]*+)" ?')
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IN_COMPOUNDS = re.compile("footer|sidebar|breadcrumb|newsletter|navigation|related|cookie")
_ARTICLE_BODY = re.compile("(?:article|entry|post|story|blog)[-_]*(?:body|content|text)")
# A state ("has-sidebar"), a post's subject ("tag-cookies"), a page builder's box for anything, or a utility class.
_NOT_A_NAME = re.compile(
    r"(?:^|[-_])(?:has|no|not|with|without|and|is)[-_]|(?:^|_)(?:category|tag|cat)-|^elementor-widget|[\[:]"
)
_ID_IS_FROM_A_TITLE = HEADINGS | {"section", "dt"}
_HIDDEN = _set("[hidden] [aria-hidden] [display:none]")
_LONGEST_NAME = 80


def labels_of(tag: str, attributes: str) -> frozenset[str]:
    labels = {f"<{tag}>"}
    if tag in ("body", "main", "pre"):  # their classes tell of the layout, or of a programming language
        return _KNOWN & labels
    id_is_from_a_title = tag in _ID_IS_FROM_A_TITLE or 'class="section' in attributes
    for attribute, value in _ATTRIBUTE.findall(attributes):
        if attribute == "class" or (attribute == "id" and not id_is_from_a_title):
            for name in value.split():
                if len(name) <= _LONGEST_NAME:
                    labels |= _labels_in(name)
        elif attribute == "role":
            labels.add(f"[{value}]")
        elif attribute == "itemprop" and "articleBody" in value:
            labels.add(ARTICLE_BODY)
        elif attribute == "hidden" and value != "until-found":
            labels.add("[hidden]")
        elif attribute == "aria-hidden" and value == "true":
            labels.add("[aria-hidden]")
        elif attribute == "style" and "display:none" in value.replace(" ", ""):
            labels.add("[display:none]")
    if "[main]" in labels:
        return MAIN
    if "[tabpanel]" in labels or "[region]" in labels:  # a closed tab or accordion is a click away
        labels -= _HIDDEN
    return _KNOWN & labels


@lru_cache(16384)
def _labels_in(name: str) -> frozenset[str]:
    lower = name.lower()
    labels = _KNOWN.intersection([*map(str.lower, _WORD.findall(name)), *_IN_COMPOUNDS.findall(lower)])
    if _ARTICLE_BODY.search(lower):
        labels |= {ARTICLE_BODY}
    return frozenset() if labels and _NOT_A_NAME.search(lower) else labels
