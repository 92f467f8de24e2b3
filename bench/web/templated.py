"""A generated site whose template is most of each page, as a shop's or a newspaper's is."""

import random
from functools import partial
from pathlib import Path

from bench.web.content import random_words

MENU_LINKS = 200
STYLE_RULES = 300
OWN_WORDS = 250
CHILDREN = 4


def write_site(root: Path, pages: int) -> None:
    """Each page has its own title, text, links and token, and marks its own entry in the menu."""
    chance = random.Random(1)
    words = partial(random_words, chance)
    style = "".join(
        f".{words(1)}-{words(1)}{{margin:{chance.randrange(40)}px;color:#{chance.randbytes(3).hex()}}}\n"
        for _ in range(STYLE_RULES)
    )
    menu = "".join(f'<li id="m{n}"><a class="menu" href="/{_name(n)}">{words(3)}</a></li>\n' for n in range(MENU_LINKS))
    footer = "".join(f'<p class="small">{words(60)}.</p>\n' for _ in range(10))
    root.mkdir()
    for number in range(pages):
        title, children = words(5), range(CHILDREN * number + 1, min(CHILDREN * (number + 1) + 1, pages))
        marked = menu.replace(f'<li id="m{number % MENU_LINKS}"', '<li class="current"')
        links = "".join(f'<a href="/{_name(child)}">{words(4)}</a>\n' for child in children)
        (root / _name(number)).write_text(
            f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{title}</title>\n'
            f'<meta name="token" content="{chance.randbytes(16).hex()}"><style>{style}</style></head>\n'
            f"<body><nav><ul>{marked}</ul></nav>\n<main><h1>{title}</h1><p>{words(OWN_WORDS)}.</p>\n{links}</main>\n"
            f"<footer>{footer}</footer></body></html>\n"
        )


def _name(number: int) -> str:
    return f"article-{number}.html" if number else "index.html"
