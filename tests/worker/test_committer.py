from crawler.disk_space import DiskLimits
from crawler.worker.committer import COMMIT_BYTES, COMMIT_SECONDS, Committer
from storage.db.keys import hash_of
from storage.frontier.batch import Batch
from storage.frontier.site_state import SiteState, VisitState


def test_a_busy_worker_never_puts_off_a_commit_that_is_due(store):
    committer, batch = (
        Committer(store, DiskLimits(store.directory, 0, None)),
        Batch(hash_of("a.example"), SiteState(), VisitState(1)),
    )
    committer.note("a.example", batch, now=10)
    committer.note("a.example", batch, now=10.25)
    assert committer.due_at == 10 + COMMIT_SECONDS
    batch.size = COMMIT_BYTES + 1
    for now in 10.5, 11, 12:
        committer.note("a.example", batch, now)
        assert committer.due_at == 10.5
