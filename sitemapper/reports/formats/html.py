"""One file that works offline. A site's text reaches it only as JSON, or escaped by Jinja."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from sitemapper.reports.closing import why_failed
from sitemapper.reports.coverage import earlier_run
from sitemapper.reports.diff import compare
from sitemapper.reports.formats.text import DIFF_TITLES, diff_notes, entry_lines
from sitemapper.reports.model import TITLES, FindingKind
from sitemapper.reports.report import Report
from sitemapper.store.database import to_json
from sitemapper.store.evidence import Evidence
from sitemapper.store.figures import Figures
from sitemapper.store.sites import RunStore

_SCRIPTS = ("base.js", "lists.js", "structure.js", "charts.js", "table.js")
_ADVICE = {
    FindingKind.BROKEN: "These lead nowhere. Mend or remove the link on each page named.",
    FindingKind.BROKEN_FRAGMENT: "The page opens, but not at the place that the link names.",
    FindingKind.BAD_SITEMAP_ENTRY: "A sitemap should list only indexable pages that answer.",
    FindingKind.BLOCKED: "The crawler was refused. These may well work in a browser.",
    FindingKind.NEEDS_RENDERING: "The crawl saw neither their text nor their links.",
    FindingKind.REDIRECT: "These work, at the cost of a detour. Link to where they end.",
    FindingKind.ORPHAN: "No visitor can click through to these.",
    FindingKind.NOT_IN_SITEMAP: "Add these to a sitemap, or mark them noindex.",
    FindingKind.DUPLICATE: "Name one of each group in rel=canonical, or redirect to it.",
    FindingKind.MISSING_TITLE: "Tabs and search results have no name for these.",
}


def report_html(report: Report, store: RunStore) -> Iterator[str]:
    script = "\n".join(map(_read, _SCRIPTS))
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    return environment.from_string(_read("report.html")).generate(
        report=report,
        summary=report.summary,
        causes=why_failed(Figures(store.db, store.run)),
        style=_read("report.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=_script_safe(_data(report, store)),
    )


def _read(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")


def _script_safe(parts: Iterable[str]) -> Iterator[str]:
    return (part.replace("<", "\\u003c") for part in parts)


def _data(report: Report, store: RunStore) -> Iterator[str]:
    numbers: dict[str, int] = {}
    yield '{"pages":['
    for number, (url, final_url, *rest) in enumerate(Evidence(store.db, store.run).page_table()):
        if final_url == url or rest[0] == 200:
            numbers[final_url] = number
        yield ("," if number else "") + to_json([url, "" if final_url == url else final_url, *rest])
    yield '],"findings":['
    for number, f in enumerate(report.all_findings):
        # A fault in a footer has every page as a source, so a source is a page's number.
        sources = [[numbers.get(url, url), text, element] for url, text, element in f.sources]
        row = [f.kind, f.url, f.detail, f.first_seen_run, sources]
        yield ("," if number else "") + to_json(row)
    kinds = {kind: {"title": TITLES[kind], "advice": _ADVICE[kind]} for kind in FindingKind}
    about = {"run": store.run, "onlyNew": report.only_new, "kinds": kinds}
    yield "]," + to_json(about | {"diff": _diff(report, store)})[1:]


def _diff(report: Report, store: RunStore) -> dict[str, Any] | None:
    old = earlier_run(store.runs.all(), store.run)
    if old is None:
        return None
    diff = compare(store.db, old, report.run)
    lists = {
        DIFF_TITLES[name]: [[entry["url"], entry_lines(entry)] for entry in entries]
        for name, entries in diff.lists.items()
        if entries
    }
    return {"old": old.id, "notes": list(diff_notes(diff)), "lists": lists}
