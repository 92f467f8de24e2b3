from bench.web.hosting import nth_address
from tests.answers import tree
from tests.proxies import PASSWORD, Proxy
from tests.running import until


def test_a_crawl_waits_for_its_proxy_and_blames_only_a_dead_site(web, sitewalk, tmp_path):
    """Under --max-bandwidth, whose messages then pass between real processes too."""
    site = web.add("a.example", tree(30), latency=0.05)
    web.dns.addresses |= {"dead.example": [nth_address(9)], "proxy.example": ["127.0.0.1"]}
    with Proxy("http", tmp_path) as proxy:
        sitewalk.environment |= {"SITEWALK_PROXY": proxy.url.replace("127.0.0.1", "proxy.example"), "no_proxy": "*"}
        run = sitewalk.start(site, web.url_of("dead.example"), web.url_of("proxy.example"), max_bandwidth="20kB")
        until(lambda: len(site.hits) > 3)
        proxy.kill()
        until(lambda: "The proxy does not work" in run.output)
        status, hits = sitewalk.status(), len(site.hits)
        assert status["waiting_for"] == "proxy" and f"http://proxy.example:{proxy.port}" in status["advice"]
        assert len(site.hits) == hits < 30
        proxy.start()
        run.wait()
    errors = {name.partition(".")[0]: row["last_error"] for name, row in sitewalk.sites().items()}
    assert errors["a"] is None and "cannot reach" in errors["dead"] and "not at a public address" in errors["proxy"]
    assert len(pages := sitewalk.pages()) == 30 and "no_proxy is set and ignored" in run.output
    assert (
        {row["address"] for row in sitewalk.log(site.name)}
        == {row["address"] for row in pages.values()}
        == {site.address}
    )
    assert PASSWORD not in run.output + str(status) + (sitewalk.dir / "crawl.log").read_text()
