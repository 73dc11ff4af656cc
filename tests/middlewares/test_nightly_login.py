"""The recipe "Watch an account every night", for a week."""

import json
import re

from support.cli import ROOT
from support.server import Reply, html, redirect

FORM = "<form method=post><input name=user><input type=password name=password></form>"


class Shop:
    def __init__(self, site):
        self.price, self.is_down, self.lapses, self.session = "67.00", False, False, 0
        site.fallback = self._answer

    def _answer(self, hit):
        if self.is_down:
            return Reply(status=500)
        if hit.path == "/robots.txt":
            return Reply(status=404)
        if hit.method == "POST":
            return redirect("/accounts/", 302, **{"Set-Cookie": f"s={self.session}; Path=/"})
        if hit.path == "/accounts/login/":
            return FORM
        if self.lapses and hit.path == "/accounts/orders/":
            self.lapses, self.session = False, self.session + 1
        if hit.headers["Cookie"] != f"s={self.session}":
            return redirect("/accounts/login/", 302)
        return self._page(hit.path)

    def _page(self, path):
        offer = {"price": self.price, "priceCurrency": "EUR"}
        data = json.dumps({"@type": "Product", "name": "Tent", "offers": offer})
        head = f"<script type=application/ld+json>{data}</script>" * path.endswith("/tent/")
        links = "/accounts/orders/", "/catalogue/tent/", "/accounts/logout/"
        return html(*links, title=path, head=head, body=f"<main>About {path}</main>")


def test_a_week_has_only_the_messages_that_a_person_wants(project, site):
    recipe = (ROOT / "docs/recipes.md").read_text("utf-8").partition("## Watch an account")[2]
    target = re.search("```python(.*?)```", recipe, re.DOTALL)[1]
    project.own_settings(target.replace("https://shop.example", site.url))
    project.env["SHOP_PASSWORD"] = "s3cret"
    crawl, diff = re.findall(r"bin/scrapy ([^>\n]*)", recipe)[:2]
    shop = Shop(site)

    def night(**state):
        vars(shop).update(state)
        project.run(*crawl.split(), code=None, DOWNLOAD_DELAY=0, RETRY_TIMES=0)
        result = project.run(*diff.split(), code=None)
        return result.out + result.err

    assert night() == ""
    assert night(lapses=True) == ""
    outage = night(is_down=True)
    assert "The last crawl failed" in outage
    assert "Not observed" not in outage
    assert '"67.00" -> "72.00"' in night(is_down=False, price="72.00")
    assert night() == ""
