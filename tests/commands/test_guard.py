"""The address guard, on servers of our own: 127.10.0.0/24 plays the public web, and 127.10.7.7 a private machine."""

from tests.answers import page, plain, redirect, routes

OPEN, INNER = "127.10.0.0/24", "127.10.7.7"
SPELLINGS = [
    *(INNER, "2131363591", "0x7f0a0707", "0177.012.07.07", "127.10.1799", "127.10.7.7.", "%31%32%37.10.7.7"),
    *("[::ffff:127.10.7.7]", "[::ffff:7f0a:707]", "open.example@127.10.7.7", "inner.example", "INNER.example."),
    "mapped.example",
]


def test_no_link_redirect_or_sitemap_reaches_a_private_address(web, sitewalk):
    sites = [web.add(f"s{number}.example", routes({})) for number in range(3 + len(SPELLINGS))]
    for host in INNER, "inner.example", "mapped.example":
        web.add(host, routes({}), address=INNER)
    web.dns.addresses["mapped.example"] = ["::ffff:7f0a:707"]
    urls = [f"http://{spelling}:{web.port}/" for spelling in SPELLINGS]
    redirects = {f"/{number}": redirect(url) for number, url in enumerate(urls)}
    sites[0].answer = routes({"/": page(*urls, *redirects)} | redirects)
    sites[1].answer = routes({"/robots.txt": plain("".join(f"Sitemap: {url}map\n" for url in urls))})
    sites[2].answer = routes({"/": redirect(urls[1])})
    for site, url in zip(sites[3:], urls, strict=True):
        site.answer = routes({"/robots.txt": redirect(url)})

    sitewalk.crawl(*sites, allow_network=OPEN, sites_per_worker=8)
    assert not [hit for hit in web.hits if hit.address == INNER]
    assert len(sites[0].page_targets) == 1 + len(urls)
    assert sitewalk.status()["skipped"]["private address"] == len(urls) + 4  # the seeds, and the distinct sitemaps
    rows = sitewalk.sites()
    assert all("not at a public address" in rows[site.name]["last_error"] for site in sites[3:])


def test_a_name_that_turns_private_is_not_followed_there(web, sitewalk):
    def home(hit):
        web.dns.addresses[site.host] = [INNER]
        return page("/1", "/2")

    web.dns.ttl = 0
    site = web.add("a.example", routes({"/": home, "/1": b"HTTP/1.0 200 OK\r\n\r\n"}))
    web.add("inner.example", routes({}), address=INNER)
    sitewalk.crawl(site, allow_network=OPEN, connections=1)
    assert "not at a public address" in sitewalk.crawl(recrawl=True, allow_network=OPEN, status=1).output
    assert len(site.page_targets) == 3 and {hit.address for hit in site.hits} == {site.address}
