"""Each rule for the main text, on its target and on what only looks like its target."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from resiliparse.parse.html import HTMLTree

from crawler.extract.main_text import main_text


def text_of(html):
    return main_text(HTMLTree.parse(html))


def prose(subject, sentences=5):
    return " ".join(f"The council spoke about {subject} for the {it}th time on Tuesday." for it in range(sentences))


def paragraphs(subject, count=3):
    return "".join(f"<p>{prose(f'{subject} {it}')}</p>" for it in range(count))


def links(subject, count=5):
    return "<ul>" + "".join(f"<li><a href=/{it}>{subject} number {it}</a>" for it in range(count)) + "</ul>"


def teasers(subject, count=4):
    item = "<div><h3><a href=/x>A headline about {0} {1}</a></h3><p>What there is to say about {0} {1}.</p></div>"
    return "<div>" + "".join(item.format(subject, it) for it in range(count)) + "</div>"


def posts(attributes, subject, count=3):
    return "".join(f"<div {attributes}>{paragraphs(f'{subject} {it}', 1)}</div>" for it in range(count))


# In the pages below, each "kept" must be in the text and no "junk" may.
STORY = f"<h1>kept</h1>{paragraphs('kept')}"
LONG_STORY = f"<h1>kept</h1>{paragraphs('kept', 8)}"
MANUAL = "<meta name=generator content='DocBook XSL Stylesheets'>"

FURNITURE = {
    "cookie banner": f"<div class=cookie-banner><p>{prose('junk', 4)}</p><button>junk</button></div>"
    f"<main><article><h1>kept</h1><p>{prose('kept')}</p></article><aside>junk</aside><footer>junk</footer></main>",
    "banner longer than the page": f"<div id=cookieConsent>{paragraphs('junk')}<button>OK</button></div><p>kept",
    "footer longer than the page": f"<h1>kept</h1><p>kept</p><footer>{paragraphs('junk')}</footer>",
    "sidebar longer than main": f"<main><p>kept</main><div class=sidebar>{paragraphs('junk')}</div>",
    "landmarks": f"<nav>junk</nav><div role=banner>junk</div>{STORY}<select><option>junk</select>",
    "compound names": f"{STORY}<div id=pagefooter>junk</div><div class='x mainNav'>junk</div>",
    "menu longer than the page": f"<nav>{links('junk', 50)}</nav><p>kept",
    "many widgets": f"<p>kept</p><div class=sidebar>{posts('class=sidebar-box', 'junk', 4)}</div>",
    "hidden": f"{STORY}<p hidden>junk<p style='display: none'>junk<p>kept<span hidden>junk</span>",
    "not read": f"{STORY}<p>kept<script>junk</script><svg><text>junk</svg><i class=sr-only>junk</i><!-- <p>junk -->",
    "comments on an article": f"{STORY}<div id=comments>{posts('class=comment', 'junk', 9)}</div>",
    "likely furniture": f"{STORY}<div class=share-bar>junk</div><figure><figcaption>junk</figure><form>junk</form>",
    "teasers": LONG_STORY + teasers("junk"),
    "link list": f"{STORY}{links('junk')}<p>kept",
    "heading of a link list": f"{STORY}<h2>junk</h2>{links('junk')}<h2>kept</h2><p>kept",
    "outside main": f"<p>junk</p><main>{STORY}</main>{paragraphs('junk')}",
    "outside the article's body": f"<div class=entry-content>{STORY}</div>{paragraphs('junk', 2)}",
    "outside the heaviest element": f"<div>junk</div><div class=a>{STORY}</div><div>{prose('junk', 1)}</div>",
    "between title and body": f"<h1><div>kept</div></h1><p>junk<p>{prose('kept', 2)}<p>junk<p>junk<p>junk"
    f"<div itemprop=articleBody>{paragraphs('kept')}</div>",
    "a manual's navigation": f"{MANUAL}<div class=navheader>junk</div>{STORY}",
    "outside a manual's main": f"{MANUAL}<p>junk<div role=main>{STORY}</div>",
}
CONTENT = {
    "cookie policy": f"<h1>kept</h1><div class=cookie-policy>{paragraphs('kept')}</div>",
    "cookie recipe": f"<main>{STORY}<div id=oat-cookies>kept</div><div class=recipe_cat-footer>kept</div></main>",
    "streamed in a hidden element": f"<main><p>Loading</main><div hidden id=S:0>{paragraphs('kept')}</div>",
    "table before a note": f"<h1>kept</h1><div><table>{'<tr><td>kept<td>1' * 9}</table></div><div class=note>"
    f"{paragraphs('kept')}</div>",
    "short posts": "<h1>kept</h1>" + "".join(f"<div class=comment>Post {it} is kept.</div>" for it in range(30)),
    "nav never closed, after a blurb": f"<p>{prose('kept', 4)}</p><nav>{paragraphs('kept', 20)}",
    "id of a section": f"{STORY}<div class=section id=user-accounts>kept</div>",
    "repeated list item": f"{STORY}<ul>{'<li>The translations are kept up to date again.' * 3}</ul>",
    "question in a bare button": f"{STORY}<button>Is it kept?</button><p>kept",
    "state in a class": f"{STORY}<div class='has-sidebar no-comments tag-cookies'>kept</div>",
    "part of a word": f"{STORY}<div class='canavan commentary'>kept</div>",
    "id from a heading": f"{STORY}<section id=cookies><h2 id=navigation>kept</h2><p>kept</section>",
    "class of the body": f"<body class=sidebar-left>{STORY}",
    "wrapper of main": f"<div class=sidebar-wrap><main>kept</main></div><footer>{paragraphs('junk')}</footer>",
    "wrapper with the title": f"<div class=sidebar-layout>{STORY}</div>{paragraphs('kept too')}",
    "wrapper with the text": f"<h1>kept</h1><div class=sidebar-layout>{paragraphs('kept')}</div>",
    "nav never closed": f"<h1>kept</h1><nav>{paragraphs('kept')}",
    "page in a form": f"<h1>kept</h1><form>{paragraphs('kept')}</form>",
    "page in noscript": f"<h1>kept</h1><noscript>{paragraphs('kept')}</noscript>",
    "page about cookies": f"<main><h1>kept</h1><div class=cookie-policy>{paragraphs('kept')}</div></main>",
    "closed tab": f"{STORY}<div role=tabpanel hidden>kept</div><div hidden=until-found>kept</div>",
    "question in a button": f"{STORY}<h3><button>kept</button></h3><p>kept",
    "code in a widget": f"{STORY}<div class=widget><pre class=comment>kept</pre></div>",
    "thread of comments": f"{paragraphs('junk', 2)}<main><h1>kept</h1>{posts('class=comment', 'kept')}</main>",
    "thread with one long post": f"<div class=post>{LONG_STORY}</div>{posts('class=post', 'kept too', 1)}",
    "thread of post bodies": f"<div class=post-body>{LONG_STORY}</div>{posts('class=post-body', 'kept too')}",
    "short page beside links": f"<div>{links('kept', 50)}</div><p>kept",
    "products in captions": "<h1>kept</h1>" + posts("class=caption", "kept", 9),
    "listing": STORY + teasers("kept", 20),
    "listing of headings": "<p>kept</p>" + "<h3>kept</h3><aside>junk</aside>" * 9,
    "page of links": f"<nav>junk</nav><div class=a>{paragraphs('kept', 2)}</div>{links('kept', 50)}",
    "site map": f"<h1>kept</h1><nav>{links('kept', 50)}</nav>",
    "only furniture": "<footer>kept</footer>",
    "links in a table": f"{STORY}<table><tr><td><a href=/>kept</a><td>The entry that is kept beside it</table>",
    "linked title": f"<div><h1><a href=/>kept</a></h1></div>{paragraphs('kept')}",
    "main with little in it": f"<main>kept</main>{paragraphs('kept')}",
    "paragraph after a box": f"<div>{LONG_STORY}</div>{paragraphs('kept too', 1)}",
    "bare text after a box": f"<div>{LONG_STORY}</div>{prose('kept too')}",
    "section before a long one": f"<h2>kept</h2><p>kept</p><div>{paragraphs('kept')}</div>",
    "lead without a title": f"<p>{prose('kept', 3)}</p><div class=post-body>{paragraphs('kept')}</div>",
    "repeated code": STORY + "<pre>kept = a_line_of_code(that_is_long, enough)</pre>" * 2,
    "a manual's boxes and links": f"{MANUAL}{STORY}<div class=sidebar>kept</div>{links('kept')}",
    "a manual's footnote": f"{MANUAL}{STORY}<aside class=footnote>kept</aside>",
    "Japanese": f"<div>junk</div><h1>kept</h1><p>kept{'市議会は火曜日に橋の建て替えを決めた。' * 2}</p>"
    f"<div class=post-body><p>kept{'工事は来年の春に始まる。' * 9}<p>kept</div>{links('junk')}",
}
PAGES = FURNITURE | CONTENT


@pytest.mark.parametrize("html", PAGES.values(), ids=PAGES)
def test_what_is_kept(html):
    text = text_of(html)
    assert (text.count("kept"), text.count("junk")) == (html.count("kept"), 0)


def test_a_repeated_paragraph_is_kept_once_and_a_short_one_each_time():
    assert text_of(f"<p>{prose('it')}<p>Yes" * 2) == f"{prose('it')}\n\nYes\n\nYes"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("", ""),
        ("<frameset><frame src=a>", ""),
        ("<body class=sr-only>a", "a"),
        ("a<div>b</div>c<x-y>d</x-y>e<hr>f", "a\n\nb\n\nc\n\nd\n\ne\nf"),
        (f"a<nav>b</nav>{prose('it')}", f"a\n\n{prose('it')}"),
        ("<p> un<b>broken</b>\n&nbsp;word<br><br> line", "unbroken word\nline"),
        ("<a href=a>one</a><a href=b>two</a>", "one two"),
        ("<pre><a href=a>one</a><a href=b>.two</a>", "one.two"),
        ("<p a<b=1>one<c<d>two</p>three", "one\n\ntwo\n\nthree"),
        ("<p title='<a> b'>&lt;i&gt; &amp;lt; <?pi>c", "<i> &lt; c"),
        ("<ul><li>a<li>b</ul><table><tr><th>c<td>d<tr><td>e</table>", "a\nb\n\nc\td\ne"),
        ("<pre>  if a:\n\n\t<span class=comment>b</span>  &lt;<br>c\n</pre>d", "  if a:\n\n\tb  <\nc\n\nd"),
        ("<pre><div>a</div><div> b</div><pre>c</pre>d</pre>e", "a\n b\nc\nd\n\ne"),
        ("<xmp></div> <b></xmp>a<plaintext></p>", "</div> <b>\n\na\n\n</p>"),
        ("<ruby>橋<rt>はし</rt></ruby>を渡る", "橋を渡る"),
        ("<textarea><b>a</textarea>", "<b>a"),
    ],
)
def test_layout(html, text):
    assert text_of(html) == text


def test_nesting_deeper_than_the_recursion_limit():
    assert text_of("<div>" * 1100 + "a") == "a"


TAGS = "div p a pre nav main h1 h2 li table td form footer aside b br button xmp math".split()  # noqa: SIM905
ATTRIBUTES = ["", "href=/", "class=sidebar", "class=comment", "class=post-body", "hidden=until-found", "id='>' a<b"]
MARKUP = [*(f"<{tag} {it}>" for tag in TAGS for it in ATTRIBUTES), *(f"</{tag}>" for tag in TAGS)]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(MARKUP), st.sampled_from([0, 1, 40])), max_size=25))
def test_any_markup_gives_some_of_its_words_and_none_twice(parts):
    texts = [[f"w{part}x{it}" for it in range(count)] for part, (_, count) in enumerate(parts)]
    html = "".join(f"{markup} {' '.join(words)} " for (markup, _), words in zip(parts, texts, strict=True))
    found = [word for word in text_of(html).split() if word.startswith("w")]
    all_words = {word for words in texts for word in words}
    assert set(found) <= all_words and len(found) == len(set(found))
    assert bool(text_of(html)) >= bool(all_words)
