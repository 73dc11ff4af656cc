"""Admission, its policy and the queue, without a crawl."""

import time
from contextlib import ExitStack, closing

import pytest
from support.bench import HOME, Bench

from sitemapper.store.hosts import Pace
from sitemapper.store.rows import START, Rank, Stage, Via


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(closing(Bench(tmp_path, **given)))


@pytest.fixture
def later(monkeypatch):
    """Moves the machine's clock by some seconds."""
    real, moved = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(moved))
    return moved.append


def clicks(number):
    return Rank(Stage.LINKED, number)


EXTERNAL = {"SITEMAPPER_CHECK_EXTERNAL": True}
ASSETS = {"SITEMAPPER_CHECK_ASSETS": True}
NO_LINKS = {"SITEMAPPER_FOLLOW_LINKS": False}


@pytest.mark.parametrize(
    ("settings", "href", "via", "expected"),
    [
        ({}, "/a", Via.LINK, "page queued None"),
        ({}, "http://b.test/", Via.LINK, "external skipped offsite"),
        (EXTERNAL, "http://b.test/", Via.LINK, "external queued offsite"),
        (
            EXTERNAL | {"SITEMAPPER_DENY": "b.test"},
            "//b.test/",
            Via.LINK,
            "external skipped offsite",
        ),
        (EXTERNAL, "http://b.test/unsubscribe?id=7", Via.LINK, "external skipped offsite"),
        ({"SITEMAPPER_DENY": "/a$"}, "/a", Via.LINK, "page skipped denied"),
        ({"SITEMAPPER_ALLOW": "/docs/"}, "/a", Via.LINK, "page skipped denied"),
        (ASSETS | {"SITEMAPPER_ALLOW": "/docs/"}, "/a.png", Via.EMBED, "asset queued None"),
        ({}, "/a", Via.NOFOLLOW, "page skipped nofollow"),
        ({}, "/a/a/a/a/a", Via.LINK, "page skipped trap"),
        ({}, "/?add-to-cart=7", Via.LINK, "page skipped action"),
        (ASSETS, "/?action=logout", Via.EMBED, "asset skipped action"),
        ({"SITEMAPPER_FOLLOW_ACTIONS": True}, "/?add-to-cart=7", Via.LINK, "page queued None"),
        ({}, "/admin/", Via.LINK, "page queued None"),
        ({"has_login": True}, "/admin/", Via.LINK, "page skipped action"),
        (
            {"has_login": True, "start": f"{HOME}admin/"},
            "/admin/a",
            Via.LINK,
            "page queued None",
        ),
        (NO_LINKS, "/a", Via.LINK, "page skipped denied"),
        (NO_LINKS | EXTERNAL, "http://b.test/", Via.LINK, "external skipped offsite"),
    ],
)
def test_where_a_url_is_placed(bench, settings, href, via, expected):
    row = bench(**settings).offer(href, via)
    assert f"{row.kind} {row.state} {row.reason}" == expected


def test_the_nearest_way_counts_and_a_sitemap_lifts_the_depth_limit(bench):
    run = bench(DEPTH_LIMIT=2)
    assert run.offer("/a", rank=clicks(3)).reason == "too_deep"
    nearer = run.offer("/a", rank=clicks(2), source=f"{HOME}near")
    assert (nearer.state, nearer.depth, nearer.source) == ("queued", 2, f"{HOME}near")
    assert run.offer("/a", rank=clicks(5)).depth == 2
    run.offer("/b", rank=clicks(3))
    listed = run.offer("/b", Via.SITEMAP)
    assert (listed.state, listed.depth) == ("queued", 3)


def test_a_start_url_counts_against_its_hosts_limit(bench):
    run = bench(SITEMAPPER_TRAP_LIMITS={"pages_per_host": 2})
    run.offer("/", Via.START, START)
    assert [run.offer(path).state for path in ("/a", "/b")] == ["queued", "skipped"]


def test_outside_links_are_requested_as_written_and_tokens_are_not_stored(bench):
    run = bench(**EXTERNAL)
    outside = "http://b.test/p?sessionid=7&utm_id=3"
    assert run.offer(outside).address.request == outside
    assert run.offer("/p?sessionid=7&b=1").address.request == f"{HOME}p?b=1"
    row = run.offer("/p?z=1&_wpnonce=s3cret")
    assert row.reason == "action" and "s3cret" not in repr(row)


def handed_out(run):
    tasks = iter(run.session.queue.next_task, None)
    return [task.url.canonical.removeprefix(HOME) for task in tasks]


def test_a_page_that_hangs_keeps_only_the_depths_waiting_that_it_could_change(bench, later):
    run = bench(CONCURRENT_REQUESTS_PER_DOMAIN=8)
    for depth in (3, 1, 2):
        run.offer(f"/{depth}", rank=clicks(depth))
    assert handed_out(run) == ["1"]
    later(4)
    assert handed_out(run) == ["2"]
    later(4)
    assert handed_out(run) == []
    run.session.queue.tasks()[0].row.tries = 1
    run.session.queue.wake(run.session.hosts["a.test"])
    assert handed_out(run) == ["3"]


def test_a_clock_that_is_set_back_leaves_the_usual_delay(bench, later):
    run = bench(DOWNLOAD_DELAY=5)
    run.store.hosts.save_pace("a.test", Pace(answered_at=time.time() + 3600), None)
    row = run.offer("/a")
    row.due_at = time.time() + 3600
    run.store.urls.write([], [], [row])
    assert handed_out(run) == []
    later(-3600)
    assert handed_out(run) == []
    later(6)
    assert handed_out(run) == ["a"]
