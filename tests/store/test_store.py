"""The store, directly. Each test runs on SQLite and on PostgreSQL."""

from contextlib import closing

import pytest
from support.stores import SITE, location_of

from sitemapper.errors import SitemapperError, StoreError, UsageError
from sitemapper.store.diffs import DiffKind, DiffRow
from sitemapper.store.documents import DocumentRow
from sitemapper.store.hosts import Pace, Workers
from sitemapper.store.rows import AT_ONCE, Delivery, Outcome, PageRow, Stage, State, UrlRow, Via
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore, open_for_crawl, open_for_reading

HOST = "a.test"


@pytest.fixture
def location(on_both):
    return location_of(on_both)


@pytest.fixture
def db(location):
    with closing(open_for_crawl(location, SITE)) as db:
        yield db


@pytest.fixture
def store(db):
    return new_run(db)


def new_run(db, now=1):
    return RunStore(db, Runs(db).create([url(0)], {"DEPTH_LIMIT": 2}, now))


def url(key):
    return f"http://{HOST}/{key}"


def row(key, stage=Stage.LINKED, host=HOST, **more):
    return UrlRow(key, url(key), None, host, None, Via.LINK, stage, **more)


def insert(store, rows):
    store.urls.write(deleted=[], new=rows, changed=[])


def link(key, text=""):
    return (key, url(key), "", text, "a", 0, "", 0, 1, 1, "")


def add_page(store, key, *links, document=None, state="fetched", **more):
    """Returns its document."""
    if document is None:
        read = DocumentRow(title=f"Page {key}", content_hash="")
        document = store.documents.add(read, "[]", links)
    address = (key, key, HOST, url(key), url(key))
    store.pages.add(
        PageRow(store.run, *address, 1, 200, state, None, None, "[]", document=document, **more)
    )
    return document


def test_a_row_comes_back_as_it_went_in(store):
    odd = row(2**63 - 1, detail="50% {off}? 'Tee' \\ 東京 🍵", due_at=1.25, status=404)
    insert(store, [odd])
    assert store.urls.get(odd.key) == odd
    odd.state = State.DONE
    odd.detail = None
    store.urls.write(deleted=[], new=[], changed=[odd])
    assert store.urls.get(odd.key) == odd and store.urls.get(1) is None


def test_a_nul_in_a_pages_text_is_stored(store):
    document = store.documents.add(DocumentRow("a\0b", content_hash=""), "[]", [link(1, "\0")])
    assert store.documents.get(document).title in ("a\0b", "a\ufffdb")


@pytest.mark.parametrize("count", [0, 9, 1101])
def test_any_number_of_keys_is_found(store, count):
    insert(store, [row(key) for key in range(count + 5)])
    assert store.urls.find(range(count)).keys() == set(range(count))


def test_the_queue_is_in_order_of_stage_distance_time_and_arrival(store):
    rows = [
        row(6, Stage.CHECK),
        row(5, distance=2),
        row(4, distance=1, due_at=9),
        row(3, distance=1),
        row(2, distance=1),
        row(1, distance=1, due_at=AT_ONCE),
        row(7, state=State.DONE),
        row(8, host="b.test"),
        row(9, host="deferred.test", cause="no_memory"),
    ]
    insert(store, rows)
    assert [each.key for each in store.urls.first_queued(HOST, 9)] == [1, 3, 2, 4, 5, 6]
    assert store.urls.queued_hosts() == [HOST, "b.test"]
    assert new_run(store.db).urls.queued_hosts() == []


def test_the_ceiling_counts_a_url_once_and_can_be_lifted(store):
    insert(store, [row(key) for key in range(3)])
    taken = [store.runs.take_place(store.run, key, ceiling=2) for key in (0, 0, 1, 2)]
    assert taken == [True, True, True, False]
    assert store.urls.cut_by_ceiling(HOST) == 1 and store.urls.get(2).reason == "ceiling"
    assert store.urls.undo_ceiling() == [HOST] and store.urls.get(2).state == State.QUEUED


def test_quotas_add_up(store):
    store.urls.use_quotas([(1, 2), (2, 1)])
    store.urls.use_quotas([(1, 3)])
    assert [store.urls.quota_used(key) for key in (1, 2, 3)] == [5, 1, 0]


def test_a_transaction_that_fails_leaves_nothing_in_the_store_or_its_caches(store):
    def fail():
        insert(store, [row(1)])
        add_page(store, 1, link(2))
        raise KeyError

    with pytest.raises(KeyError):
        store.db.transaction(fail)
    assert store.urls.get(1) is None and store.pages.of_link(1) is None
    document = store.db.transaction(lambda: add_page(store, 1, link(2)))
    assert store.documents.links.of(document) == [link(2)]


def test_a_failure_of_the_database_is_a_store_error_and_the_store_goes_on(store):
    with pytest.raises(StoreError, match="Cannot use"):
        store.db.transaction(lambda: store.db.execute("UPDATE nothing SET x = 1"))
    assert store.runs.counted(store.run) == 0


def test_pages_share_their_links_and_keep_their_order(store):
    first = add_page(store, 1, link(2), link(3), link(2, "Again"))
    second = add_page(store, 2, link(4), link(3), link(2))
    assert store.documents.links.of(second) == [link(4), link(3), link(2)]
    assert store.db.value("SELECT COUNT(*) FROM shared_links") == 4
    view = "SELECT position, target FROM links WHERE document = ? ORDER BY position"
    assert store.db.all(view, first) == [(0, 2), (1, 3), (2, 2)]
    with store.db.snapshot():
        pointing = [(holder.key, held.text) for holder, held in store.links.pointing_at({2})]
        targets = [names for _, names in store.links.targets({2: "b", 3: "c"})]
    assert pointing == [(1, ""), (1, "Again"), (2, "")]
    assert targets == [["b", "c", "b"], [None, "c", "b"]]


def test_the_last_copy_passes_over_failures_and_this_run(db):
    for state in ("fetched", "failed", "fetched"):
        store = new_run(db)
        add_page(store, 1, state=state)
    assert store.pages.last_copy(1).run == 1 and store.pages.last_copy(2) is None
    assert store.pages.last_record(1, or_failed=True).run == 2


def test_records_are_exported_in_order_and_as_the_pipelines_left_them(store):
    for key in (3, 1, 2, 4):
        add_page(store, key, writer="mine")
    marks = [(Delivery.EXPORTED, '{"own": 1}', 1), (Delivery.EXPORTED, None, 3)]
    store.pages.mark_delivered([*marks, (Delivery.DROPPED, None, 2)])
    record, own = store.pages.exported((), "mine")
    assert record["title"] == "Page 3" and own == {"own": 1}
    store.pages.take_pending("mine", into="yours")
    assert store.pages.pending_writers() == ["yours"]


def test_pruning_keeps_what_a_later_run_shares_or_was_compared_with(db):
    old = new_run(db)
    shared = add_page(old, 1, link(7))
    compared = add_page(old, 2, link(8))
    add_page(old, 3, link(7), link(9))
    new = new_run(db)
    add_page(new, 1, document=shared)
    new.diffs.save(old.run, [DiffRow(2, url(2), DiffKind.GONE, read_in=old.run)])
    db.transaction(lambda: new.runs.delete_before(new.run))
    assert [run.id for run in new.runs.all()] == [2]
    assert db.column("SELECT id FROM documents ORDER BY id") == [shared, compared]
    assert db.column("SELECT target FROM shared_links ORDER BY target") == [7, 8]


def test_a_run_is_finished_and_opened_again(store):
    insert(store, [row(1, cause="no_memory", tries=2)])
    store.hosts.stop(HOST, "it answered 429")
    store.runs.finish(store.run, Outcome.STOPPED, 5, cut_short=True)
    assert store.runs.all()[0].outcome == "stopped"
    store.runs.reopen(store.run, [url(1)], {"DEPTH_LIMIT": 3}, 6)
    (run,) = store.runs.all()
    assert (run.outcome, run.starts, run.settings) == (None, [url(1)], {"DEPTH_LIMIT": 3})
    assert store.urls.first_queued(HOST, 1) == [row(1)] and not store.hosts.stopped()


def test_a_hosts_pace_outlasts_its_run_and_its_robots_txt_does_not(store):
    pace = Pace(1_700_000_000.125, 1_700_000_600.5, 429, 2.5)
    store.hosts.save_pace(HOST, pace, None)
    store.hosts.save_robots(url(""), 1.5, b"\xff\0")
    assert store.hosts.robots(url("")) == (1.5, b"\xff\0")
    later = new_run(store.db)
    assert later.hosts.pace(HOST) == pace and later.hosts.robots(url("")) is None


def test_a_host_has_one_owner_until_that_one_dies(store):
    workers = Workers(store.db)
    for name in ("first", "second"):
        workers.beat(name, name, store.db.now() + 600)
    assert workers.claim("first", [HOST], most=1) == [HOST]
    assert workers.claim("second", [HOST], most=1) == []
    assert not store.hosts.save_pace(HOST, Pace(), "second")
    workers.declare_dead("first")
    workers.bury_dead()
    assert workers.claim("second", [HOST], most=1) == [HOST]


def test_a_snapshot_does_not_see_what_the_crawl_adds(store, location):
    insert(store, [row(key) for key in range(600)])
    every = "SELECT key FROM urls"
    with closing(open_for_reading(location, SITE)[1]) as reader:
        with reader.snapshot():
            assert len(list(reader.stream(every))) == 600
            insert(store, [row(600)])
            assert len(list(reader.stream(every))) == 600
        assert len(reader.all(every)) == 601


def test_a_reader_gets_the_site_that_was_crawled_last(location):
    with pytest.raises(SitemapperError, match="No run is stored"):
        open_for_reading(location, None)
    for name, now in (("a.test", 1), ("A_test", 3), ("b.test", 2)):
        with closing(open_for_crawl(location, name)) as db:
            new_run(db, now)
    name, db = open_for_reading(location, None)
    db.close()
    assert name == "A_test"
    with pytest.raises(UsageError, match=r"b\.test"):
        open_for_reading(location, "b.tset")
