"""What each answer means for its row, without a store."""

from copy import deepcopy

import pytest
from support.bench import HOME, key_of, options_with

from sitemapper.engine.decide import Known, Step, decide, offer_of, target_of
from sitemapper.engine.tasks import Answer, Refused
from sitemapper.store.rows import START, Kind, Reason, State, UrlRow, Via
from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.urls import Resolver

OPTIONS = options_with(REDIRECT_MAX_TIMES=3)
RESOLVER = Resolver(OPTIONS.canonicalizer(), key_of)
TIMEOUT = FetchError(Code.TIMEOUT, "no answer")
OUR_FAULT = FetchError(Code.BODY, "a bug", cause=Cause.EXCEPTION, final=True)
TOO_LARGE = FetchError(Code.BODY, "too large", cause=Cause.TOO_LARGE, final=True)
DISALLOWED = Answer(refused=Refused(Reason.ROBOTS))
NOW = 1000


def row_of(path, via=Via.LINK, **columns):
    row = UrlRow.of(RESOLVER.url(path, HOME), via, START.next())
    for name, value in columns.items():
        setattr(row, name, value)
    return row


def moved(to, **headers):
    return Answer(302, headers={"location": to, **headers})


@pytest.mark.parametrize(
    ("columns", "answer", "is_stopped", "expected"),
    [
        ({}, Answer(200), False, (Step.DONE, "done", 0, "fetched")),
        ({}, Answer(404), False, (Step.DONE, "done", 0, "fetched")),
        ({"kind": Kind.ASSET}, Answer(200), False, (Step.DONE, "done", 0, None)),
        ({}, Answer(503), False, (Step.RETRY, "queued", 1, None)),
        ({"tries": 2}, Answer(503), False, (Step.DONE, "done", 2, "failed")),
        ({}, Answer(501), False, (Step.RETRY, "queued", 1, None)),
        ({}, Answer(error=TIMEOUT), False, (Step.RETRY, "queued", 1, None)),
        ({"tries": 2}, Answer(error=TIMEOUT), True, (Step.RETRY, "queued", 2, None)),
        ({"tries": 2}, Answer(429), False, (Step.RETRY, "queued", 3, None)),
        ({}, Answer(429), True, (Step.RETRY, "queued", 0, None)),
        ({"kind": Kind.EXTERNAL}, Answer(429), True, (Step.DONE, "done", 0, None)),
        ({}, Answer(error=OUR_FAULT), False, (Step.DEFER, "queued", 0, None)),
        ({}, Answer(error=TOO_LARGE), False, (Step.DONE, "done", 0, "failed")),
        ({}, DISALLOWED, False, (Step.SKIP, "skipped", 0, None)),
        ({}, Answer(refused=Refused(Reason.CEILING)), False, (Step.CEILING, "queued", 0, None)),
    ],
)
def test_one_answer(columns, answer, is_stopped, expected):
    row = row_of("/a", **columns)
    change = decide(row, answer, Known(OPTIONS, NOW, host_is_stopped=is_stopped))
    assert (change.step, change.row.state, change.row.tries, change.page) == expected
    assert row == row_of("/a", **columns)


def test_a_retry_backs_off_and_the_sixth_429_stops_the_host():
    known = Known(OPTIONS, NOW, jitter=1)
    assert decide(row_of("/a", tries=1), Answer(503), known).row.due_at == NOW + 3
    assert decide(row_of("/a", tries=4), Answer(429), known).stop_host is None
    assert "429 6 times" in decide(row_of("/a", tries=5), Answer(429), known).stop_host


def test_a_skipped_page_gives_its_place_back():
    assert decide(row_of("/a", counted=1), DISALLOWED, Known(OPTIONS)).frees_place


def follow(answers, others=(), **known):
    """Takes /a through its answers. Returns the last change, and all rows by their paths."""
    row = row_of("/a")
    rows = {each.key: each for each in (row, *others)}
    for answer in answers:
        target = target_of(row, answer, RESOLVER)
        before = rows.get(target.key) if target else None
        if target and not before and offer_of(row, target, OPTIONS):
            rows[target.key] = row_of(target.canonical, Via.REDIRECT)
        untouched = deepcopy(rows)
        facts = Known(OPTIONS, NOW, rows=rows, target=target, target_before=before, **known)
        change = decide(row, answer, facts)
        assert rows == untouched
        row = change.row
        rows |= {row.key: row, **change.others}
        rows = {key: each for key, each in rows.items() if key not in change.forgotten}
    return change, {
        each.url.removeprefix(HOME): (each.state, each.status) for each in rows.values()
    }


COOKIE = {"set-cookie": "a=1"}
A = row_of("/a").key
CHAINS = {
    "to a new URL": (
        [moved("/b"), Answer(200)],
        [],
        "fetched",
        {"a": ("done", 302), "b": ("done", 200)},
    ),
    "to a URL with a turn of its own": (
        [moved("/b")],
        [row_of("/b")],
        "redirected",
        {"a": ("done", 302), "b": ("queued", None)},
    ),
    "to a URL that is skipped": (
        [moved("/b")],
        [row_of("/b", state=State.SKIPPED, reason=Reason.DENIED)],
        "redirected",
        {"a": ("done", 302), "b": ("skipped", None)},
    ),
    "to a URL that was too deep": (
        [moved("/b"), Answer(200)],
        [row_of("/b", state=State.SKIPPED, reason=Reason.TOO_DEEP)],
        "fetched",
        {"a": ("done", 302), "b": ("done", 200)},
    ),
    "to a URL that robots.txt disallows": (
        [moved("/b"), DISALLOWED],
        [],
        "redirected",
        {"a": ("done", 302), "b": ("skipped", None)},
    ),
    "through a cookie challenge": (
        [moved("/b"), moved("/a", **COOKIE), Answer(200)],
        [],
        "fetched",
        {"a": ("done", 200)},
    ),
    "back without a cookie": (
        [moved("/b"), moved("/a")],
        [],
        "failed",
        {"a": ("done", 302), "b": ("done", 302)},
    ),
    "into a loop that another row has met": (
        [moved("/b")],
        [row_of("/b", state=State.DONE, status=301, target=A)],
        "failed",
        {"a": ("done", 302), "b": ("done", 301)},
    ),
    "without end": ([moved(f"/{n}") for n in range(4)], [], "failed", {"a": ("done", 302)}),
    "to mail": ([moved("mailto:a@a.test")], [], "redirected", {"a": ("done", 302)}),
    "to a local file": ([moved("file:///a")], [], "failed", {"a": ("done", 302)}),
    "to nowhere": ([Answer(302)], [], "failed", {"a": ("done", 302)}),
}


@pytest.mark.parametrize(("answers", "others", "page", "rows"), CHAINS.values(), ids=CHAINS)
def test_a_chain_of_redirects(answers, others, page, rows):
    change, after = follow(answers, others)
    assert (change.page, after) == (page, rows)


@pytest.mark.parametrize(
    ("claimed_at", "slots", "step"),
    [(NOW - 1, 8, Step.WAIT), (NOW - 60, 8, Step.DONE), (NOW - 1, 1, Step.DONE)],
)
def test_a_redirect_waits_a_moment_for_a_row_with_the_same_target(claimed_at, slots, step):
    claimed = row_of("/b", Via.REDIRECT, state=State.DONE, due_at=claimed_at)
    change, _ = follow([moved("/b")], [claimed], host_slots=slots)
    assert change.step == step
