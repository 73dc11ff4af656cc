"""A user's own checks, and switching ours off."""

import pytest
from support.cli import short

from sitemapper.audit.check import Check
from sitemapper.audit.selection import select_checks
from sitemapper.errors import UsageError

CHECKS = """
from sitemapper.audit.check import Check

class NoPrice(Check):
    kind = "no_price"
    title = "Products without a price"
    severity = "error"

    def check_page(self, page):
        if "/shop/" in page.url and not page.fields["price"]:
            yield f"{page.h1[0]} has no price, and {len(page.links)} link"

class Faulty(Check):
    kind = "faulty"

    def check_page(self, page):
        yield page.fields["prize"]
"""


def test_a_users_check_shows_everywhere_and_one_that_raises_passes_no_gate(project, site):
    site.page("/", "/shop/tea", "/shop/pot", "/dead")
    site.page("/shop/tea", body="<b>5</b>")
    site.page("/shop/pot", "/", body="<h1>Pot</h1>")
    project.write("mychecks.py", CHECKS)
    project.own_settings(
        "from mychecks import NoPrice\n"
        "SITEMAPPER_FIELDS = {'price': 'b::text'}\n"
        "SITEMAPPER_CHECKS = {NoPrice: 1, 'mychecks.Faulty': 2, 'broken': None}"
    )
    project.crawl(site)

    report = project.run("report", "--format", "json", "--fail-on", "no_price", code=4)
    found = [
        (each["kind"], short(each["url"]), each["severity"]) for each in report.json["findings"]
    ]
    assert found == [("no_price", "/shop/pot", "error")]
    assert "faulty" in report.json["not_checked"]
    assert "KeyError('prize')" in report.err
    assert "mychecks.Faulty" in report.err
    for form in ("text", "markdown", "csv", "html", "junit"):
        assert "Pot has no price, and 1 link" in project.run("report", "--format", form).out, form
    assert "no_price" in project.run("why", "/shop/pot").out
    project.run("report", "--fail-on", "faulty", "--allow-partial", code=3)
    project.run("report", "--fail-on", "no_price", SITEMAPPER_IGNORE=[{"kind": "no_price"}])
    assert "switches off" in project.run("report", "--fail-on", "broken", code=2).err

    project.write(
        "mychecks.py",
        CHECKS.replace('page.fields["prize"]', '"no"').replace("not page", "0 and page"),
    )
    project.run("report", "--fail-on", "no_price")
    project.write("mychecks.py", CHECKS.replace('page.fields["prize"]', '"no"'))
    project.run("report", "--fail-on", "no_price", code=4)


class Nameless(Check):
    def check_page(self, page):
        return ()


class Idle(Check):
    kind = "idle"


class Loud(Nameless):
    kind = "loud"
    severity = "eror"


class Second(Nameless):
    kind = "broken"


@pytest.mark.parametrize(
    ("checks", "limits", "cause"),
    [
        ({"nowhere.Check": 1}, {}, "cannot import nowhere.Check"),
        ({"json.JSONDecoder": 1}, {}, "no subclass"),
        ({"long_titel": None}, {}, "Did you mean long_title"),
        ({Nameless: 1}, {}, "needs a kind"),
        ({Idle: 1}, {}, "checks nothing"),
        ({Loud: 1}, {}, "Did you mean error"),
        ({Second: 1}, {}, "two checks"),
        ({Second: False}, {}, "a number, or None"),
        ({}, {"title_lenght": 70}, "Did you mean title_length"),
        ({}, {"title_length": "long"}, "must be a number"),
        ({}, {"title_length": -1}, "must be a number"),
    ],
)
def test_a_mistake_in_the_settings_is_named(checks, limits, cause):
    with pytest.raises(UsageError, match=cause):
        select_checks(checks, limits)


def test_one_of_ours_can_be_replaced():
    checks = select_checks({"sitemapper.audit.checks.of_links.Broken": None, Second: 1}, {})
    assert issubclass(checks["broken"], Second)
