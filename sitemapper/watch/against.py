"""One site against another, such as staging against production. Pages match by path and query."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from sitemapper.readers.facts import Facts
from sitemapper.store.contents import Content
from sitemapper.store.database import batches, to_json
from sitemapper.store.destinations import end_of
from sitemapper.store.diffs import DiffKind, DiffRow
from sitemapper.store.rows import Kind, Run, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.watch.causes import Causes, Explained, only_lists_others
from sitemapper.watch.definition import Comparable, Difference, as_changes, difference
from sitemapper.watch.diff import Diff, Earlier
from sitemapper.watch.sides import NO_WAY, Side, has_failed, is_page
from sitemapper.web.failures import BLOCKING_STATUSES
from sitemapper.web.headers import GONE, SEARCH_ROBOT
from sitemapper.web.robots import Robots
from sitemapper.web.text import count
from sitemapper.web.urls import host_of, is_web_url, origin_of

_LOST = (DiffKind.GONE, DiffKind.UNLINKED)
_NEARLY_ALL = 0.9


class SiteRun(NamedTuple):
    """A run, with the name of its site."""

    name: str
    store: RunStore
    run: Run


class Deployment:
    """One of the two sites, and what it does to all its pages to keep search engines out."""

    def __init__(self, site: SiteRun) -> None:
        self.name, self.store, self.run = site
        read = self.store.figures.pages_read_by_host()
        self.hosts = list(dict.fromkeys([*map(host_of, self.run.starts), *sorted(read)]))
        self.blanket = 0
        """The noindex lines that it gives every page, if the other site does not."""

    @cached_property
    def usual_noindexes(self) -> int:
        """The noindex lines that most of its pages have, if nearly all have one."""
        each_page = map(Facts.unpack, self.store.contents.all_facts(self.run.id))
        lines = Counter(
            facts.noindex_lines or int(bool(facts.search_noindex)) for facts in each_page
        )
        if not lines or lines[0] > (1 - _NEARLY_ALL) * lines.total():
            return 0
        return min(number for number in lines if number)

    @cached_property
    def disallows_all(self) -> bool:
        origin = origin_of(self.run.starts[0])
        stored = self.store.hosts.robots(origin)
        return stored is not None and not Robots(stored[1], SEARCH_ROBOT).allows(f"{origin}/")

    def unblanketed(self, noindex: int, packed: str) -> tuple[int, str]:
        """A page's `noindex` and facts as they will be when the site is released."""
        facts = Facts.unpack(packed)
        if not self.blanket or (facts.noindex_lines or 0) > self.blanket:
            return noindex, packed
        facts.noindex = facts.search_noindex = False if facts.readers else None
        return 0, facts.pack()


class TwoSites:
    """Says which URLs of two sites stand for one page."""

    def __init__(self, this: SiteRun, other: SiteRun) -> None:
        self.this = Deployment(this)
        self.other = Deployment(other)
        for one, rest in ((self.this, self.other), (self.other, self.this)):
            one.blanket = 0 if rest.usual_noindexes else one.usual_noindexes
        theirs = [host for host in self.other.hosts if host not in self.this.hosts]
        ours = [host for host in self.this.hosts if host not in self.other.hosts]
        # The hosts pair up in order. A spare one, such as a www twin, counts as the first.
        self._names = dict.fromkeys(theirs + ours, self.this.hosts[0])
        self._names |= dict(zip(theirs, ours, strict=False))
        self._names |= {host: host for host in ours[: len(theirs)]}

    def locate(self, url: str) -> str:
        """Returns the one name that a URL has on both sites."""
        if not is_web_url(url):
            return url
        host = host_of(url)
        return f"//{self._names.get(host, host)}{url.removeprefix(origin_of(url))}"

    def remarks(self) -> Iterator[str]:
        """What holds for all of a site's pages is said once, and is no change of any."""
        for one, rest in ((self.this, self.other), (self.other, self.this)):
            if one.blanket:
                yield (
                    f"Every page of {one.name} is noindex, which must not be released. "
                    "Only a page that says so once more counts as noindex here."
                )
            if one.disallows_all and not rest.disallows_all:
                yield f"The robots.txt of {one.name} disallows all, which must not be released."


class _Pages:
    """The pages that one site's run knows, by the names that they have on both."""

    def __init__(self, site: Deployment, sites: TwoSites) -> None:
        self.side = Side(site.store.db, site.run.id, {})
        self.side.rows = {row.key: row for row in site.store.urls.pages_and_outside()}
        rows = self.side.rows.values()
        self.by_name = {sites.locate(row.url): row for row in rows if row.kind == Kind.EXTERNAL}
        self.by_name |= {sites.locate(row.url): row for row in rows if row.kind == Kind.PAGE}
        self._site = site

    def end(self, row: UrlRow) -> UrlRow:
        return end_of(self.side.rows, row)

    def works(self, row: UrlRow | None) -> bool:
        if row is None or not is_page(row) or has_failed(self.end(row)):
            return False
        return (self.end(row).status or 0) < 400

    def contents(self, keys: list[int]) -> dict[int, Content]:
        found = {}
        for key, content in self.side.contents(keys).items():
            noindex, facts = self._site.unblanketed(content.noindex, content.facts)
            found[key] = content._replace(noindex=noindex, facts=facts)
        return found

    def is_a_sample(self, row: UrlRow) -> bool:
        """Whether it is one of the countless views, of which each crawl takes another few."""
        content = self.contents([row.key]).get(row.key)
        return bool(content and "?" in row.url and (content.is_a_copy or content.noindex))


class _Against:
    """Makes the rows of a diff from the other site to this one."""

    def __init__(self, sites: TwoSites) -> None:
        self._sites = sites
        self._old = _Pages(sites.other, sites)
        self._new = _Pages(sites.this, sites)
        self._rows: dict[str, DiffRow] = {}
        self._pairs: dict[int, int] = {}
        """The key of each page's copy here, by that of its copy on the other site."""
        self.only_there = 0
        """The pages that were not requested here, since their links name the other site."""
        self.shared = 0

    def rows(self) -> Iterator[DiffRow]:
        for name, old in self._old.by_name.items():
            if is_page(old) and (row := self._of_known_page(old, self._new.by_name.get(name))):
                self._rows[name] = row
        targets = set(self._pairs.values())
        added = []
        for name, new in self._new.by_name.items():
            if new.key not in targets and self._is_added(name, new):
                content = self._new.contents([new.key]).get(new.key)
                added += [content] if content else []
                is_an_echo = content and only_lists_others(content)
                entry = to_json({"status": new.status, "title": content and content.title})
                kind = DiffKind.ADDED_ECHO if is_an_echo else DiffKind.ADDED
                self._rows[name] = DiffRow(new.key, new.url, kind, entry)

        sites = self._sites
        has_template = not sites.this.run.settings.get("SITEMAPPER_CONTENT")
        causes = Causes(self._old.side, self._new.side, sites.locate, has_template=has_template)
        left = [row.url for row in self._rows.values() if row.kind == DiffKind.GONE]
        for page in causes.explain(self._differences, added, left):
            yield self._row_of(page)
        yield from self._rows.values()

    def _row_of(self, page: Explained) -> DiffRow:
        old, new = page.difference.old, page.difference.new
        moved = self._rows.pop(self._sites.locate(old.url), None)
        row = moved or DiffRow(new.key, new.url, page.kind, read_in=old.run)
        entry = json.loads(row.entry) | {"_old": old.key, "_new": new.key}
        if moved is None or page.kind == DiffKind.CHANGED:
            entry |= page.entry()
        return row._replace(entry=to_json(entry))

    def _differences(self) -> Iterator[Difference]:
        comparable = Comparable.between(self._sites.other.run, self._sites.this.run)
        for batch in batches(self._pairs):
            copies = self._new.contents([self._pairs[key] for key in batch])
            for key, old in self._old.contents(batch).items():
                # Each server has its own dates and tags for a file that is the same.
                old = old._replace(etag=None, last_modified=None)
                new = copies.get(self._pairs[key])
                if new and (found := difference(old, new, comparable, self._sites.locate)):
                    yield found

    def _of_known_page(self, old: UrlRow, new: UrlRow | None) -> DiffRow | None:
        def row(kind: DiffKind, **entry: object) -> DiffRow:
            here = new if new and new.kind == Kind.PAGE else old
            stored = to_json(entry | {"_old": old.key})
            return DiffRow(here.key, here.url, kind, stored, self._sites.other.run.id)

        if new is None or not is_page(new):
            if not self._old.works(old) or old.target or self._old.is_a_sample(old):
                return None
            detail = self._why_not_requested(old, new)
            if detail is None:
                return row(DiffKind.UNLINKED, status=None, detail="nothing here leads to it")
            return row(DiffKind.NOT_OBSERVED, detail=detail)
        self.shared += 1
        end = self._new.end(new)
        if not self._old.works(old):
            changes = as_changes({"status": (old.status, new.status)})
            return row(DiffKind.CHANGED, changes=changes) if self._new.works(new) else None
        if has_failed(end) or end.status in BLOCKING_STATUSES:
            return row(DiffKind.FAILING, detail=end.error or f"it answered {end.status}")
        if end.status in GONE:
            return row(DiffKind.GONE, status=end.status)
        if not old.target:
            self._pairs[old.key] = end.key
        if new.target and not old.target:
            return row(DiffKind.MOVED, to=end.url, status=new.status)
        was, now = self._old.end(old).url, end.url
        pairs: dict[str, tuple[object, object]] = {"status": (old.status, new.status)}
        if self._sites.locate(was) != self._sites.locate(now):
            pairs["redirect"] = (was, now if new.target else None)
        changes = as_changes(pairs)
        return row(DiffKind.CHANGED, changes=changes) if changes else None

    def _why_not_requested(self, old: UrlRow, new: UrlRow | None) -> str | None:
        """Returns None if this site simply has no way to the page."""
        if new and new.kind == Kind.EXTERNAL:
            self.only_there += 1
            return "it is linked only under the other site's name"
        if new:
            return new.reason or "still queued"
        if old.via == Via.SITEMAP:
            return None if self._sites.this.store.figures.read_all_sitemaps() else NO_WAY
        source = self._sites.locate(old.source or "")
        was_read = self._new.works(self._new.by_name.get(source))
        is_behind_a_lost_page = source in self._rows and self._rows[source].kind in _LOST
        return None if was_read or is_behind_a_lost_page else NO_WAY

    def _is_added(self, name: str, new: UrlRow) -> bool:
        """It is not, if the other run may only have been kept from it."""
        old = self._old.by_name.get(name)
        if old and old.kind == Kind.PAGE:
            return False
        if not self._new.works(new) or new.target or self._new.is_a_sample(new):
            return False
        source = self._sites.locate(new.source or "")
        if new.via == Via.SITEMAP:
            return bool(self._sites.other.run.settings["SITEMAPPER_SITEMAPS"])
        is_behind_a_new_page = source in self._rows and self._rows[source].read_in is None
        return is_behind_a_new_page or self._old.works(self._old.by_name.get(source))


def against(this: SiteRun, other: SiteRun) -> Diff:
    """What releasing `this` in the place of `other` would change."""
    sites = TwoSites(this, other)
    making = _Against(sites)
    earlier = Earlier(other.store.db, other.run.id, other.name)
    diff = Diff(this.store, earlier, this.run, making.rows())
    diff.remarks += sites.remarks()
    if not making.shared:
        diff.warnings.append(f"No page of {this.name} has a path that {other.name} has too.")
    if making.only_there:
        rule = json.dumps([[f"^https?://{sites.other.hosts[0]}", origin_of(this.run.starts[0])]])
        diff.warnings.append(
            f"Not compared: {count(making.only_there, 'page')} that {this.name} links only "
            f"under the other site's name. Crawl it with -s SITEMAPPER_URL_RULES='{rule}'"
        )
    return diff
