"""Links to other sites are checked calmly."""

from support.server import Reply, html, redirect

CHECKS = {"SITEMAPPER_CHECK_EXTERNAL": True, "RETRY_TIMES": 0}


def faults(project):
    found = project.findings()
    return {url: kind for kind in ("broken", "blocked") for url in found.get(kind, ())}


def test_a_link_that_worked_is_asked_for_only_when_it_is_due(project, site, new_site):
    other = new_site()
    other.routes |= {"/good": html(), "/moved": redirect("/new"), "/new": html()}
    site.page("/", *(other.url + path for path in ("/good", "/moved", "/dead")))

    def asked_for(days_later):
        if days_later:
            project.sql(f"UPDATE urls SET due_at = due_at - {days_later * 86400}")
        other.log.clear()
        project.crawl(site, SITEMAPPER_REVISIT="due", **CHECKS)
        return sorted(other.paths)

    everything = ["/dead", "/good", "/moved", "/new"]
    assert asked_for(0) == everything
    first = project.findings()
    assert asked_for(0.5) == ["/dead"]
    assert {kind: list(urls) for kind, urls in project.findings().items()} == {
        kind: list(urls) for kind, urls in first.items()
    }
    other.page("/dead")
    assert asked_for(0.6) == everything
    asked_for(0.9)
    assert not other.log


def test_one_failure_of_a_link_that_worked_needs_confirming(on_both, site, new_site):
    other, closing = new_site(), new_site()
    later = {"/500": Reply(status=500), "/503": Reply(status=503), "/404": other.fallback}
    other.routes |= dict.fromkeys(later, html()) | {"/never": Reply(status=500)}
    other["/via"] = redirect("/target")
    other.page("/target")
    closing.page("/closed")
    site.page("/", f"{closing.url}/closed", *(other.url + p for p in (*later, "/never", "/via")))
    on_both.crawl(site, **CHECKS)

    other.routes |= later | {"/target": Reply(status=502)}
    closing.close()
    at_once = dict.fromkeys(["/404", "/never"], "broken")
    doubtful = ["/500", "/503", "/via", "/closed"]
    for kind in ("blocked", "broken"):
        on_both.crawl(site, SITEMAPPER_KEEP_RUNS=1, **CHECKS)
        assert faults(on_both) == at_once | dict.fromkeys(doubtful, kind)
