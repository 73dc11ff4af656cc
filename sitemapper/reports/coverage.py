"""What a run could not see, so that no report claims it."""

from collections.abc import Iterable, Sequence

from sitemapper.reports.fates import Fates
from sitemapper.store.database import Database
from sitemapper.store.evidence import Evidence, Unseen
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Outcome, Run, Via
from sitemapper.store.sites import RunStore


def earlier_run(runs: Sequence[Run], run: int) -> Run | None:
    """The last before `run`, passing over those that reached no page."""
    before = [earlier for earlier in runs if earlier.id < run]
    return next(reversed(useful_runs(before) or before), None)


def useful_runs(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.outcome != Outcome.FAILED or run.cut_short]


def read_all_sitemaps(db: Database, run: int) -> bool:
    """Whether the run looked for sitemaps, and read every one that there is to its end."""
    files = Figures(db, run).sitemaps()
    return bool(files) and all(file.is_absent or file.is_whole for file in files)


def hidden(db: Database, run: int, viewer: int) -> set[int]:
    """The pages of `run` that `viewer` could not read, or could not reach for one that it could
    not read: a failed hub, a limit, a stopped host, a narrower scope or a missing sitemap."""
    return _behind_blind_spots(db, run, viewer, _unseen(db, run, viewer))


def vanished(db: Database, old: int, new: int) -> list[tuple[int, str, str | None]]:
    """Key, URL and request of the old pages that the new run should have met, and did not."""
    unseen = _unseen(db, old, new)
    missing = [page for page in unseen if not page.has_row and (page.status or 400) < 400]
    behind = _behind_blind_spots(db, old, new, unseen) if missing else set()
    return [(page.key, page.url, page.request) for page in missing if page.key not in behind]


def may_miss_links(db: Database, old: int, new: int) -> bool:
    """Whether a link that is gone from its page may have moved to one that `new` did not read."""
    return bool(Figures(db, new).unread_linked_pages()) or Evidence(db, new).has_new_failures(old)


def _unseen(db: Database, run: int, viewer: int) -> list[Unseen]:
    pages = Evidence(db, run).unseen_by(viewer)
    fates = Fates(RunStore(db, viewer)) if any(page.redirects for page in pages) else None
    return [
        page._replace(is_blind=True) if page.redirects else page
        for page in pages
        if not page.redirects or page.is_blind or (fates and fates.ends_unread(page.key))
    ]


def _behind_blind_spots(db: Database, run: int, viewer: int, pages: Iterable[Unseen]) -> set[int]:
    unseen, evidence = {page.key: page for page in pages}, Evidence(db, run)
    lacks_sitemaps = not read_all_sitemaps(db, viewer)
    stack = [
        page
        for page in unseen.values()
        if page.is_blind
        or (
            not page.has_row
            and (page.via == Via.START or (page.via == Via.SITEMAP and lacks_sitemaps))
        )
    ]
    found = {page.key for page in stack}
    while stack and len(found) < len(unseen):
        page = stack.pop()
        targets = evidence.link_targets(page.document) if page.document else [page.target or 0]
        for key in targets:
            if key in unseen and key not in found:
                found.add(key)
                stack.append(unseen[key])
    return found
