"""Deployed to a real scrapyd."""

import json
import os
import re
import shlex
import subprocess
from contextlib import suppress
from unittest.mock import ANY
from urllib.parse import parse_qs, urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from support.checkout import copy_checkout
from support.cli import free_port, need, read_lines
from support.server import Reply, html, redirect, wait_until


class Scrapyd:
    def __init__(self, folder, items_dir):
        self.folder, self.items_dir, port = folder, items_dir, free_port()
        self.url = f"http://127.0.0.1:{port}/"
        folder.mkdir()
        options = f"http_port = {port}\npoll_interval = 0.1\nitems_dir = {items_dir}\n"
        (folder / "scrapyd.conf").write_text(f"[scrapyd]\nbind_address = 127.0.0.1\n{options}")
        self.env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        self.env.pop("PYTHONPATH", None)  # It would come before the egg.
        self.process = subprocess.Popen([need("scrapyd"), "-l", "log"], cwd=folder, env=self.env)

    def deploy(self, checkout):
        wait_until(self._is_up)
        config = checkout / "scrapy.cfg"
        config.write_text(config.read_text().replace("http://localhost:6800/", self.url))
        subprocess.run([need("scrapyd-deploy")], cwd=checkout, env=self.env, check=True)

    def _is_up(self):
        with suppress(OSError):
            return self.call("daemonstatus.json")

    def call(self, path, **form):
        data = urlencode(form, doseq=True).encode() if form else None
        with build_opener(ProxyHandler({})).open(self.url + path, data) as reply:
            return json.load(reply)

    def schedule(self, **form):
        form |= {"project": "sitemapper", "spider": "site"}
        return self.call("schedule.json", **form)["jobid"]

    def log(self, job):
        return (self.folder / f"logs/sitemapper/site/{job}.log").read_text()

    def summary(self, job):
        wait_until(lambda: job in [done["id"] for done in self.call("listjobs.json")["finished"]])
        assert "Traceback" not in self.log(job)
        (path,) = self.folder.glob(f"crawls/**/jobs/{job.replace(':', '_')}.json")
        return json.loads(path.read_text())

    def result(self, job):
        summary = self.summary(job)
        own = f"crawls/{summary['site']}/jobs/{job.replace(':', '_')}.jsonl"
        feed = f"items/sitemapper/site/{job}.jl" if self.items_dir else own
        return summary, read_lines(self.folder / feed)


@pytest.fixture(params=["", "items"], ids=["without items_dir", "with items_dir"])
def scrapyd(request, tmp_path):
    server = Scrapyd(tmp_path / "scrapyd", request.param)
    yield server
    server.process.terminate()
    server.process.wait()


def test_a_job_logs_in_with_a_password_from_the_environment(monkeypatch, site, tmp_path):
    monkeypatch.setenv("SHOP_PASSWORD", "s3cret")
    site["/login"] = "<form method=post action=/in><input name=u><input type=password name=p>"
    site["/in"] = redirect("/", 303, **{"Set-Cookie": "session=1"})
    site["/"] = lambda hit: html() if hit.headers["Cookie"] else redirect("/login", 302)
    form = json.dumps({"url": "/login", "user": "ann", "password": "${SHOP_PASSWORD}"})
    scrapyd = Scrapyd(tmp_path / "scrapyd", "")
    try:
        scrapyd.deploy(copy_checkout(tmp_path / "checkout"))
        settings = ["DOWNLOAD_DELAY=0", f"SITEMAPPER_LOGIN_FORM={form}"]
        job = scrapyd.schedule(start=site.url, setting=settings)
        assert scrapyd.summary(job)["outcome"] == "complete"
    finally:
        scrapyd.process.terminate()
        scrapyd.process.wait()
    assert site.hits("/in")[0].body == b"u=ann&p=s3cret"
    assert "s3cret" not in scrapyd.log(job) + (scrapyd.folder / "log").read_text()


def test_jobs_run_side_by_side_and_a_cancelled_one_is_resumed(scrapyd, site, new_site, tmp_path):
    shop, checkout = new_site(), copy_checkout(tmp_path / "checkout")
    shop.tree(3)
    site.tree(10)
    site["/4"] = Reply(html(), wait=60)
    with (checkout / "sitemapper/settings.py").open("a") as settings:
        print(f"SITEMAPPER_TARGETS['shop'] = {{'start': '{shop.url}'}}", file=settings)
    scrapyd.deploy(checkout)

    job = {"start": site.url, "setting": ["DOWNLOAD_DELAY=0", "DOWNLOAD_TIMEOUT=600"]}
    first = scrapyd.schedule(**job)
    site.wait_for(6)
    if not scrapyd.items_dir:  # Each job takes seconds, and these do not depend on it.
        beside = scrapyd.schedule(target="shop", setting="DOWNLOAD_DELAY=0")
        summary, records = scrapyd.result(beside)
        assert (summary["site"], summary["outcome"], len(records)) == ("shop", "complete", 3)
        assert "already crawling" in scrapyd.summary(scrapyd.schedule(**job))["error"]
        assert scrapyd.summary(scrapyd.schedule(target="none"))["outcome"] == "failed"
    scrapyd.call("cancel.json", project="sitemapper", job=first)
    summary, records = scrapyd.result(first)
    assert (summary["outcome"], len(records), len(site.log)) == ("interrupted", 4, 6)

    site.page("/4")
    assert "'downloader/request_count': 6" in scrapyd.log(first)
    url, *options = shlex.split(re.search(r"  curl (.*)", scrapyd.log(first))[1])
    assert url == f"{scrapyd.url}schedule.json"
    form = parse_qs("&".join(options[1::2]))
    assert form == job | {"start": [site.url], "resume": ["yes"], "project": ANY, "spider": ANY}
    summary, records = scrapyd.result(scrapyd.schedule(**form, jobid="shop-03:00"))
    assert (summary["run"], summary["outcome"], len(records)) == (1, "complete", 10)
    assert len(site.paths) == 11
