from support.cli import short
from support.server import Reply, html, redirect


def outline(page):
    hops = [short(hop["url"]) for hop in page["redirects"]]
    return page["state"], page["status"], short(page["final_url"]), hops


def test_each_kind_of_redirect(on_both, site, new_site):
    other = new_site()
    site.robots("User-agent: *", "Disallow: /private")
    routes = {
        "/docs": redirect("/docs/"),
        "/chain": redirect("/hop", 302),
        "/to-known": redirect("/"),
        "/away": redirect(f"{other.url}/there"),
        "/to-private": redirect("/private"),
        "/p": lambda hit: (
            html() if hit.headers["Cookie"] else redirect("/p", **{"Set-Cookie": "a=1"})
        ),
        "/o?b=1&a=2": redirect("/o?a=2&b=1"),
        "/l1": redirect("/l2"),
        "/nowhere": Reply(status=302),
        "/to-file": redirect("file:///etc/passwd"),
    }
    site.routes |= routes | {"/hop": redirect("/end", 308), "/l2": redirect("/l1")}
    site.page("/", *routes)
    site.page("/docs/", "intro")
    for path in ("/docs/intro", "/end", "/o?a=2&b=1"):
        site.page(path)
    on_both.crawl(site)

    pages = on_both.pages
    assert outline(pages["/docs"]) == ("fetched", 200, "/docs/", ["/docs"])
    assert pages["/docs/intro"]["depth"] == 2
    assert outline(pages["/chain"]) == ("fetched", 200, "/end", ["/chain", "/hop"])
    assert [hop["status"] for hop in pages["/chain"]["redirects"]] == [302, 308]
    assert outline(pages["/to-known"]) == ("redirected", 301, "/", ["/to-known"])
    assert outline(pages["/away"]) == ("redirected", 301, "/there", ["/away"])
    assert outline(pages["/to-private"]) == ("redirected", 301, "/private", ["/to-private"])
    assert outline(pages["/p"])[:3] == ("fetched", 200, "/p")
    assert outline(pages["/o?a=2&b=1"])[:2] == ("fetched", 200)
    for path, cause in {
        "/l1": "loop",
        "/nowhere": "no Location",
        "/to-file": "not an http",
    }.items():
        assert pages[path]["state"] == "failed" and cause in pages[path]["error"]
    assert len(pages) == len(routes) + 2
    assert not other.log and site.paths.count("/") == 1 and "/private" not in site.paths
    assert on_both.skipped() == {"/there": "offsite", "/private": "robots_disallowed"}


def test_a_redirect_admits_a_target_that_was_too_deep(project, site):
    site.page("/", "/a", "/short")
    site.page("/a", "/deep")
    site["/short"] = redirect("/deep")
    site.page("/deep")
    project.crawl(site, DEPTH_LIMIT=1)
    assert outline(project.pages["/short"]) == ("fetched", 200, "/deep", ["/short"])
    assert project.summary["outcome"] == "complete"


def test_a_redirect_lowers_the_depth_of_a_queued_target(project, site):
    site.page("/", "/a", "/short")
    site.page("/a", "/deep")
    site["/short"] = redirect("/deep")
    site.page("/deep")
    project.crawl(site)
    assert project.pages["/short"]["state"] == "redirected"
    assert project.pages["/deep"]["depth"] == 1


def test_an_endless_chain_fails(project, site):
    site.page("/", "/1")
    site.robots()
    site.fallback = lambda hit: redirect(f"/{int(hit.path[1:]) + 1}")
    project.crawl(site)
    assert "REDIRECT_MAX_TIMES" in project.pages["/1"]["error"] and len(site.paths) == 12


def test_scope_follows_the_start_to_its_www_twin(on_both, site):
    site["http://shop.test/"] = redirect("http://www.shop.test/")
    site.page("http://www.shop.test/", "/a")
    result = on_both.crawl("http://shop.test/", SITEMAPPER_PROXY=site.url)
    assert list(on_both.pages) == ["http://shop.test/", "http://www.shop.test/a"]
    assert "goes on there" in result.err and site.hits("http://www.shop.test/robots.txt")


def test_a_start_that_leaves_the_site_names_where_to_start(project, site, new_site):
    other = new_site()
    site["/"] = redirect(f"{other.url}/home")
    assert f"-a start={other.url}/home" in project.crawl(site, code=1).err
    assert not other.log


def test_a_300_a_redirect_to_mail_and_a_link_late_in_a_long_chain(project, site):
    site.page("/", "/choice", "/mail", "/1", "/later")
    site["/choice"] = redirect("/chosen", 300)
    site["/mail"] = redirect("mailto:a@b.test", 302)
    site.routes |= {f"/{n}": redirect(f"/{n + 1}") for n in range(1, 5)}
    site.page("/later", "/3")
    for path in ("/5", "/chosen"):
        site.page(path)
    project.crawl(site, REDIRECT_MAX_TIMES=3)
    assert outline(project.pages["/choice"]) == ("fetched", 200, "/chosen", ["/choice"])
    assert outline(project.pages["/mail"]) == ("redirected", 302, "/mail", ["/mail"])
    assert outline(project.pages["/3"]) == ("fetched", 200, "/5", ["/3", "/4"])
    assert list(project.findings()["broken"]) == ["/1"]


def test_scrapys_settings_on_redirects_and_retries_act(project, site):
    site.page("/", "/moved", "/404", "/500")
    site.routes |= {"/moved": redirect("/new"), "/500": Reply(status=500)}
    project.crawl(site, REDIRECT_ENABLED=False, RETRY_HTTP_CODES="404", RETRY_TIMES=1)
    assert site.paths == ["/", "/moved", "/404", "/500", "/404"]
    assert project.pages["/moved"]["status"] == 301
