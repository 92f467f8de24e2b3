"""The status as Prometheus metrics. No label names a site, so their number stays small."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from crawler.status.advice import WAITS
from crawler.status.snapshot import Status
from crawler.version import VERSION
from storage.live import Live

LIMITS = ("workers", "politeness", "cpu", "dns", "network", "bandwidth", "rate", "plugin", "disk", "sites")


def metrics_of(status: Status, live: Live) -> Iterator[Metric]:
    for name, words, value in (
        ("pages", "2xx pages fetched in this run, rechecks included.", live.pages),
        ("requests", "Requests sent in this run.", live.requests),
        ("received_bytes", "Bytes of bodies received in this run, before decompression.", live.received_bytes),
        ("dns_queries", "Questions to the DNS cache in this run.", live.dns_queries),
        ("dns_hits", "Of those, the ones answered from the cache.", live.dns_hits),
        ("page_requests", "Requests for pages in the directory's life.", status["requests"]),
        ("useful_requests", "Of those, the ones that brought a page with text of its own.", status["useful"]),
        ("wasted_requests", "Of those, the ones that brought an error, noindex or a duplicate.", status["wasted"]),
    ):
        yield CounterMetricFamily(f"sitewalk_{name}_total", words, value)
    for name, words, value in (
        ("stored_pages", "2xx pages in the crawl directory.", status["pages"]),
        ("useful_share", "The share of page requests that were useful.", status["useful_share"] or 0),
        ("disk_used_bytes", "The size of the crawl directory.", status["disk"]["used_bytes"]),
        ("disk_free_bytes", "Free space on its file system.", status["disk"]["free_bytes"]),
        ("running_seconds", "The length of this run.", status["running_seconds"]),
    ):
        yield GaugeMetricFamily(f"sitewalk_{name}", words, value)
    cores, memory = Counter[str](), Counter[str]()
    for process in status["processes"]:
        cores[process["role"]] += process["cpu_percent"] / 100
        memory[process["role"]] += process["memory_bytes"]
    for name, words, label, values in (
        ("errors_total", "Errors in the directory's life.", "reason", status["errors"]),
        ("skipped_total", "URLs skipped in the directory's life.", "reason", status["skipped"]),
        ("sites", "Sites in the queue.", "state", status["sites"]),
        ("limited_by", "1 for what limits the speed.", "limit", {it: it == status["limited_by"] for it in LIMITS}),
        ("waiting_for", "1 for what holds the crawl up.", "cause", {it: it == live.waiting_for for it in WAITS}),
        ("info", "The version of sitewalk.", "version", {VERSION: 1}),
        ("processes", "Living processes.", "role", Counter(it["role"] for it in status["processes"])),
        ("cpu_cores", "Cores in use over the last few seconds.", "role", cores),
        ("memory_bytes", "Resident memory but for mapped files; shared pages count in each.", "role", memory),
    ):
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"sitewalk_{name}", words, labels=[label])
        for labelled, value in values.items():
            family.add_metric([labelled], float(value))
        yield family
