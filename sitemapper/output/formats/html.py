"""One file that works offline. A site's text reaches it only as JSON, or escaped by Jinja.

The overview is plain HTML, since previews run no scripts. The scripts in page/ make the rest.
"""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from sitemapper.audit import wording
from sitemapper.audit.patterns import condense
from sitemapper.audit.report import Report
from sitemapper.output.formats.htmldata import PageData
from sitemapper.watch import wording as diff_wording
from sitemapper.watch.diff import since_last_read
from sitemapper.web.text import count, printable, readable
from sitemapper.web.urls import origin_of

_SCRIPTS = ("dom.js", "data.js", "list.js", "views.js", "pageview.js", "main.js")


def report(report: Report) -> Iterator[str]:
    origin = origin_of(report.site.run.starts[0])
    diff = since_last_read(report.site.store, report.site.run)
    edits = report.edits
    script = "\n".join(map(_read, _SCRIPTS))
    data = PageData(report, origin, edits, diff)

    def shown(text: str) -> str:
        """The site's own URLs are shown by their paths."""
        return printable(readable(text.replace(f"{origin}/", "/")))

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"shown": shown, "count": count, "parameter": _parameter}
    return environment.from_string(_read("report.html")).generate(
        report=report,
        summary=report.summary,
        address=printable(readable(report.site.run.starts[0].removesuffix("/"))),
        checks=report.checks,
        totals=report.totals,
        edits=edits,
        condense=lambda findings: list(condense(findings)),
        wording=wording,
        diff=diff,
        diff_wording=diff_wording,
        style=_read("report.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=(part.replace("<", "\\u003c") for part in data.as_json()),
    )


def _parameter(text: str) -> str:
    return quote(text, safe=":/")


def _read(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text("utf-8")
