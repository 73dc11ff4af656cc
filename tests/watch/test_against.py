"""Staging against production, and a site against itself before a move."""

import pytest
from support.server import Reply, html, redirect

PATHS = ["/tea", "/cups", "/pots", "/help", "/about"]
NOINDEX = "<meta name=robots content=noindex>"


def build(site, production, headers=None, **differing):
    """Its canonicals, sitemap and one link name production, whichever host serves them."""
    links = "".join(f'<a href="{path}">{path}</a>' for path in ("/", *PATHS))
    for path in ("/", *PATHS):
        head = f'<link rel=canonical href="{production.url}{path}">'
        text = f'<p>All about {path}, as <a href="{production.url}/help">help</a> tells at length.'
        page = {"title": path, "head": head, "body": f"<nav>{links}</nav><main>{text}</main>"}
        for name, more in differing.get(path[1:], {}).items():
            page[name] += more
        site[path] = Reply(html(**page), headers=headers or {})
    entries = "\n".join(production.url + path for path in ("/", *PATHS))
    site["/sitemap.xml"] = Reply(entries, type="text/plain")


def test_staging_as_it_is_shows_only_its_regressions(on_both, site, new_site):
    staging = new_site()
    slip = {"body": f'<footer><a href="{staging.url}/draft">Draft</a></footer>'}
    old_fault = {"body": '<a href="/dead">Dead</a>'}
    build(site, site, about=slip, tea=old_fault)
    blanket = {"X-Robots-Tag": "noindex"}
    changes = {"cups": {"head": NOINDEX}, "pots": {"title": "!"}, "about": slip, "tea": old_fault}
    build(staging, site, blanket, **changes)
    staging["/help"] = Reply(status=404)
    staging.robots("User-agent: *", "Disallow: /")
    on_both.crawl(site, site="live", SITEMAPPER_AUDIT=True)
    on_both.crawl(staging, site="staging", SITEMAPPER_AUDIT=True, ROBOTSTXT_OBEY=False)

    diff = on_both.diff("--against", "live")
    assert diff.keys() == {"changed", "gone"}
    assert diff["gone"].keys() == {"/help"}
    assert {path: set(entry["changes"]) for path, entry in diff["changed"].items()} == {
        "/cups": {"noindex"},
        "/pots": {"title"},
    }
    text = on_both.run("diff", "--against", "live", "--fail-on", "noindex", code=4).out
    assert text.count("Every page of staging is noindex") == 1
    assert text.count("disallows all") == 1

    found = on_both.findings("--against", "live")
    assert found.keys() == {"broken", "lost_indexing"}
    assert found["broken"].keys() == {"/help", "/draft"}
    assert found["lost_indexing"].keys() == {"/cups"}


@pytest.mark.parametrize("command", ["diff", "report"])
def test_a_run_that_can_be_compared_with_nothing_passes_no_gate(project, site, new_site, command):
    other = new_site()
    site.page("/en/")
    other.page("/de/")
    project.crawl(f"{other.url}/de/", site="other")
    project.crawl(f"{site.url}/en/")
    name = "gone" if command == "diff" else "lost_indexing"
    gate = project.run(command, "--against", "other", "--fail-on", name, code=3)
    assert "has a path that other has too" in gate.out


def test_a_finding_follows_its_page_and_is_no_news(project, site):
    def publish(folder, head=""):
        site.page("/", f"{folder}/a", f"{folder}/b", f"{folder}/c")
        site.page(f"{folder}/a", "gone.pdf", title="Twin", body="One")
        site.page(f"{folder}/b", title="Twin", body="Two")
        site.page(f"{folder}/c", title="C", body="Three", head=head)
        project.crawl(site, SITEMAPPER_AUDIT=True)

    publish("/old")
    site.routes |= {f"/old/{name}": redirect(f"/new/{name}") for name in "abc"}
    publish("/new", head=NOINDEX)
    assert project.diff()["moved"]["/old/c"]["changes"].keys() == {"noindex"}
    assert "added" not in project.diff()
    report = project.ask("report", "--format", "json").json
    assert report["fixed"] == []
    assert project.findings("--new").keys() == {"lost_indexing"}
    project.crawl(site, SITEMAPPER_AUDIT=True)
    assert project.ask("report", "--new", "--quiet").out == ""
    site.routes = {"/": Reply(status=502)}
    project.crawl(site, RETRY_TIMES=0, code=1)
    assert "Nothing was checked" in project.ask("report", "--new", "--quiet").out


def test_a_page_that_the_audit_knows_for_a_soft_404_is_deleted(project, site):
    site.fallback = html(title="Shop", body="Hmm, that leads nowhere. Try the search, perhaps.")
    site.page("/", "/tea", "/cup")
    site.page("/tea")
    site.page("/cup")
    project.crawl(site, SITEMAPPER_AUDIT=True)
    del site["/tea"]
    project.crawl(site, SITEMAPPER_AUDIT=True)
    assert project.ask("export", "changes").lines == [{"op": "delete", "url": f"{site.url}/tea"}]
