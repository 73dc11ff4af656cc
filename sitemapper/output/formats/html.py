"""One file that works offline. A site's text reaches it only as JSON, or escaped by Jinja.

The overview, the drawings and the operator's part are plain HTML, since previews run no scripts.
The scripts in page/ make the lists.
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from sitemapper import __version__
from sitemapper.audit.gaps import Gap
from sitemapper.audit.report import Report
from sitemapper.output import structure
from sitemapper.output.formats.htmldata import TEMPLATE, PageData, changes_in
from sitemapper.output.overview import Overview, day, for_owner, link_in_words
from sitemapper.watch import wording as diff_wording
from sitemapper.watch.diff import since_last_read
from sitemapper.web.text import count, size
from sitemapper.web.timing import iso

_SCRIPTS = ("dom", "data", "list", "findings", "changes", "pages", "main")
_WIDER = 1.7
"""The drawing's width over its height, somewhere between a phone and a desk."""


class _Block(NamedTuple):
    """A rectangle of the drawing of sections, in per cent of the whole."""

    left: float = 0
    top: float = 0
    width: float = 100
    height: float = 100


def report(report: Report) -> Iterator[str]:
    overview = Overview(report)
    diff = since_last_read(report.site.store, report.site.run)
    changes = changes_in(diff)
    of_pages = [each for each in changes if not each.is_folded and each.type != TEMPLATE]
    script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    sections = overview.structure.sections
    terms = report.site.store.runs.terms(overview.run.id)

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "shown": overview.shown,
        "count": count,
        "figure": "{:,}".format,
        "brief": lambda number: f"{number}" if number < 1000 else f"{number / 1000:.0f}k",
        "size": size,
        "seconds": _seconds,
        "day": day,
        "clock": lambda time: f"{iso(time)[11:16]} UTC",
        "for_owner": for_owner,
        "in_words": link_in_words,
        "with_kinds": Gap.with_kinds,
        "lines": overview.lines_of,
        "short": overview.short,
        "parameter": lambda text: quote(text, safe=":/"),
    }
    return environment.from_string(_read("report.html")).generate(
        report=report,
        summary=report.summary,
        overview=overview,
        structure=overview.structure,
        trend=report.trend() if overview.has_history else [],
        blocks=_blocks([section.pages for section in sections.values()], _Block()),
        at_once=1 if terms.delay else terms.per_host or 1,
        diff=diff,
        diff_notes=list(diff_wording.notes(diff)) if diff else [],
        changes=of_pages,
        change_totals=Counter(change.type for change in of_pages),
        deepest_level=structure.DEEPEST_LEVEL,
        few_links=structure.FEW_LINKS,
        other_sections=structure.OTHER_SECTIONS,
        version=__version__,
        style=_read("report.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=(part.replace("<", "\\u003c") for part in PageData(overview, changes).as_json()),
    )


def _blocks(sizes: list[int], space: _Block) -> list[_Block]:
    """A treemap: halves the list by weight, and the space across its longer side."""
    if len(sizes) <= 1:
        return [space] * len(sizes)
    total = sum(sizes)
    middle = min(range(1, len(sizes)), key=lambda at: abs(2 * sum(sizes[:at]) - total))
    share = sum(sizes[:middle]) / total
    if space.width * _WIDER >= space.height:
        first = space._replace(width=space.width * share)
        second = space._replace(left=space.left + first.width, width=space.width - first.width)
    else:
        first = space._replace(height=space.height * share)
        second = space._replace(top=space.top + first.height, height=space.height - first.height)
    return _blocks(sizes[:middle], first) + _blocks(sizes[middle:], second)


def _seconds(milliseconds: int) -> str:
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


def _read(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")
