import pytest

from crawler.settings.model import Settings
from crawler.supervisor.connectivity import Connectivity
from crawler.supervisor.dns_outage import DnsOutage
from crawler.supervisor.egress import Egress
from crawler.supervisor.proxy_outage import ProxyOutage
from crawler.web.urls import origin_of
from crawler.worker.messages import PendingFailure
from dnscache.endpoints import parse_endpoint
from tests.running import until


def failure(tunnel, origin=None, at=10):
    return PendingFailure(0, None, ["192.0.2.1"], at - 1, at, tunnel, origin, "the proxy says no")


@pytest.mark.parametrize(
    ("story", "ours", "is_outage"),
    [
        ("failed:a", "y", True),
        ("failed:a opened:a", "y", False),
        ("failed:a unreachable:a", "yn", False),
        ("unreachable:a unreachable:b unreachable:c unreachable:d unreachable:e", "nnnnn", False),
        ("silent:a open:a", "nn", False),
        ("open:a dead open:a silent:b answered silent:b", "nyyn", False),
        ("open:a closed open:a", "ny", True),
        ("closed open:a", "n", False),  # it has never answered a probe
        # It hangs up for a dead site, and then for all; or it has done so from the start.
        ("silent:a dropped:a dropped:b", "nnn", False),
        ("silent:a closed dropped:b", "ny", True),
        ("closed dropped:a dropped:b dropped:a", "yyy", True),
        ("closed opened:a dropped:b dropped:b", "yn", False),
        # It bars us, a port, one site, a site that has just had a tunnel, and many.
        ("refused:a refused:a", "yy", True),
        ("opened:a refused:b:80", "n", False),
        ("refused:b:80 opened:a refused:b:80", "yn", False),
        ("opened:a refused:b refused:b", "yn", False),
        ("opened:a refused:a refused:a", "yy", True),
        ("opened:a refused:a opened:b refused:a", "yn", False),
        ("opened:a refused:b refused:c refused:d refused:e refused:b", "yyyyy", True),
        # It has lost its own way out.
        (
            "opened:a opened:b opened:c opened:d unreachable:a silent:b unreachable:c unreachable:d unreachable:e",
            "nnnyy",
            True,
        ),
    ],
)
def test_who_is_to_blame_behind_a_proxy(story, ours, is_outage):
    outage, verdicts, probes_are = ProxyOutage(), "", "answered"
    for step, event in enumerate(story.split(), 1):
        (what, _, host), now = event.partition(":"), 10 * step
        if not host:
            probes_are = what
        elif what == "opened":
            outage.opened(origin_of(f"https://{host}/"), now)
        else:
            case = failure(what, origin_of(f"https://{host}/"), now)
            if (verdict := outage.is_our_fault(case, now)) is None:
                assert outage.starts_probe(now)
                outage.probed(probes_are, now)
                verdict = outage.is_our_fault(case, now)
            verdicts += {True: "y", False: "n"}[verdict]
    assert (verdicts, bool(outage.trouble)) == (ours, is_outage)


def egress_for(web, **settings):
    connectivity = Connectivity(DnsOutage(lambda: "probe"), lambda _: "open")
    return Egress(Settings(**settings), connectivity, parse_endpoint(web.dns_endpoint))


def test_a_source_address_that_is_gone_is_our_outage(web):
    for address, is_gone in ("127.0.0.9", False), ("192.0.2.77", True):
        (egress := egress_for(web, source_address=address)).poll(10)
        assert egress.is_our_fault(failure(None), 10) is egress.is_closed is bool(egress.trouble) is is_gone


def test_no_turn_begins_until_the_proxy_has_an_address(web):
    egress = egress_for(web, proxy=f"http://u:s3cret@proxy.example:{web.port}")
    assert until(lambda: egress.poll(10) or egress.trouble) == ("proxy", "DNS gives no address for proxy.example.")
    assert egress.is_closed
    address = web.add("proxy.example", lambda _: None).address
    until(lambda: egress.poll(20) or not egress.is_closed)
    assert egress.proxy_addresses == [address]
    egress.close()
