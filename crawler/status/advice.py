"""What limits a crawl, as a sentence that names the cure."""

from storage.live import Live

WAITS = {
    "dns": "DNS gives no answers, so sites are kept waiting; check the network, or see --dns-upstream.",
    "network": "This machine seems to be offline, so sites are kept waiting; check its network.",
    "proxy": "The proxy does not work, so sites are kept waiting; check it, or see --proxy.",
    "address": "This machine has lost its --source-address, so sites are kept waiting; check its network.",
    "disk": "The crawl waits for room on the disk; free some space, or see --min-free-disk and --max-disk.",
    "coordinator": "The crawl waits for the coordinator, and will go on by itself.",
    "resume": "The crawl is paused; `sitewalk resume` lets it go on.",
}
_ADVICE = {
    "workers": "Sites are waiting for a worker; give --rate, or `sitewalk set rate=N`, for N requests a second.",
    "dns": "Sites are waiting for their addresses; name a faster resolver with --dns-upstream.",
    "network": "Servers take longer to answer than --delay; more sites are the cure, or else raise --connections.",
    "bandwidth": "The crawl takes all of --max-bandwidth; raise it, or fetch less with --exclude or --max-page-size.",
    "rate": "The crawl makes as many requests as --rate allows; raise it to go faster.",
    "plugin": "Sites are waiting for the plug-in; make it faster, or raise --workers if cores are idle.",
    "disk": "The workers are waiting for the disk; keep --dir on a faster one.",
    "sites": "No site is due; give more with `sitewalk add`, widen --scope or lower --revisit.",
}
_BELOW_RATE = {
    None: "The crawl is taking on more sites, to reach --rate.",
    "setting": "--sites-per-worker keeps the crawl below --rate; `sitewalk set sites_per_worker=none`, and restart.",
    "files": "The limit on open files keeps the crawl below --rate; raise `ulimit -Hn`, and restart.",
    "memory": "Memory is too short for the sites that --rate would take; free some, or add more.",
    "cpu": "The workers are too busy to reach --rate; use more cores or a faster disk, with --workers to match.",
    "answers": "Answers are too slow for more sites at once to reach --rate; see whether the network is full.",
    "limit": "The crawl visits the most sites at once that it can, and stays below --rate; add a machine.",
}


def waiting_words(live: Live) -> str:
    causes = {"coordinator": live.trouble, "proxy": live.egress_trouble, "address": live.egress_trouble}
    return " ".join(filter(None, [WAITS[live.waiting_for or ""], causes.get(live.waiting_for or "")]))


def advice(live: Live) -> str:
    workers = [process for process in live.processes if process.role == "worker"]
    visits = sum(len(worker.sites) for worker in workers)
    if live.waiting_for:
        return waiting_words(live)
    if not workers and live.requests:
        return "No worker runs; the crawl is stopping, or replacing them."
    if not workers:
        return "The crawl is starting; it adds its seeds first."
    match live.limited_by:
        case "workers" if live.rate:
            return _BELOW_RATE[live.slots_bound]
        case "politeness" if live.is_crowded:
            return (
                "Politeness is the limit: the waiting sites share an address or a domain with those being visited. "
                "More sites, hosted elsewhere, are the cure."
            )
        case "politeness":
            return "Politeness is the limit: each site waits out its delay. More sites are the cure."
        case "cpu" if len(workers) < min(live.cores, visits):
            return f"The workers are busy while cores are idle; raise --workers to {live.cores}."
        case "cpu" if visits < live.cores:
            return "One site can use only one core; more sites are the cure, with --workers to match."
        case "cpu":
            return "Every core is busy; use more cores, or fetch less with --exclude or --max-page-size."
    return _ADVICE[live.limited_by]
