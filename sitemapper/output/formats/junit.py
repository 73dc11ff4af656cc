"""JUnit XML, for a CI server's view of tests: a case for each edit.

An edit with an error or a warning fails, and one that is only advice is skipped. The crawl itself
is a case if it checked too little, which must never look green, or if there is no edit, since a
server takes a file without cases for a broken build.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from xml.sax.saxutils import escape, quoteattr

from sitemapper.audit import wording
from sitemapper.audit.edits import Edit
from sitemapper.audit.report import Report
from sitemapper.store.findings import Severity
from sitemapper.web.text import fit_for_xml, printable
from sitemapper.web.timing import iso

_MOST_FINDINGS_IN_A_CASE = 200


def report(report: Report) -> Iterator[str]:
    site = report.summary["site"]
    advice = sum(edit.severity == Severity.ADVICE for edit in report.edits)
    has_crawl_case = bool(report.cautions) or not report.edits
    totals = _attributes(
        name=site,
        tests=len(report.edits) + has_crawl_case,
        failures=len(report.edits) - advice,
        errors=int(bool(report.cautions)),
    )
    more = _attributes(skipped=advice, time=0, timestamp=iso(report.site.run.started_at)[:19])
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f"<testsuites{totals}>\n<testsuite{totals}{more}>\n"
    if has_crawl_case:
        cautions = report.cautions
        error = _element("error", cautions, message=cautions[0]) if cautions else ""
        yield _case(f"{site}.crawl", "The site was checked", error)
    names: Counter[str] = Counter()
    for edit in report.edits:
        # A server follows a case from build to build by its name, which must be its own.
        name = _name_of(edit)
        names[name] += 1
        unique = f"{name} ({names[name]})" if names[name] > 1 else name
        yield _case(f"{site}.{edit.severity}", unique, _outcome(report, edit))
    gaps = [f"Not checked: {gap.with_kinds()}" for gap in report.gaps]
    yield _element("system-out", [report.verdict, *report.acceptances(), *gaps])
    yield "\n</testsuite>\n</testsuites>\n"


def _name_of(edit: Edit) -> str:
    """Without its figures, which change from build to build."""
    if edit.page is None:
        return "The site's template"
    if edit.title == edit.page:
        return edit.page
    return f"{next(iter(edit.findings)).kind}, from {edit.page}"


def _outcome(report: Report, edit: Edit) -> str:
    kinds = list(dict.fromkeys(finding.kind for finding in edit.findings))
    message = f"Edit {edit.number}, {edit.title}: {', '.join(kinds)}"
    lines = [
        f"{each.kind} {each.url}: {each.detail} {wording.sources_in_short(each)}".rstrip()
        for each in islice(edit.findings, _MOST_FINDINGS_IN_A_CASE)
    ]
    if len(edit.findings) > len(lines):
        lines.append(f"And {len(edit.findings) - len(lines):,} more. `report --all` lists them.")
    lines += [report.checks[kind].advice for kind in kinds]
    if edit.severity == Severity.ADVICE:
        return _element("skipped", [], message=message) + _element("system-out", lines)
    return _element("failure", lines, message=message, type=edit.severity)


def _case(classname: str, name: str, inside: str) -> str:
    return f"<testcase{_attributes(classname=classname, name=name, time=0)}>{inside}</testcase>\n"


def _element(tag: str, lines: list[str], **attributes: object) -> str:
    text = "\n".join(map(_clean, lines))
    return f"<{tag}{_attributes(**attributes)}>{escape(text)}</{tag}>"


def _attributes(**values: object) -> str:
    return "".join(f" {name}={quoteattr(_clean(str(value)))}" for name, value in values.items())


def _clean(text: str) -> str:
    return fit_for_xml(printable(text))
