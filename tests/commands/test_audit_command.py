"""`audit URL` goes from nothing to a report, and every audit ends by saying what it found."""

import shlex
import signal

import pytest
from support.server import Reply

from sitemapper.extensions.progress import Work, describe


def test_one_command_reads_the_whole_site_and_writes_its_report(project, site):
    site.tree(130, width=3)
    site["/129"] = Reply(status=404)
    result = project.ask("audit", site.url, "--own")
    assert len(project.records) == 130
    assert "Found 1 error and " in result.err
    assert result.out.index(" 1. ") < result.out.index(f"{site.url}/129")
    assert len(result.out.splitlines()) <= 24
    assert "/129" in (project.folder / "report.html").read_text("utf-8")


def test_it_is_polite_stops_at_ctrl_c_and_resumes_by_the_command_that_it_names(project, site):
    site.robots()
    site.tree(6)
    process = project.spawn("audit", site.url, "-o", "out/audit.md")
    site.wait_for(2)
    process.send_signal(signal.SIGINT)
    err = process.finish(3).err
    assert site.log[1].began - site.log[0].began >= 1
    assert not (project.folder / "out").exists()

    (line,) = [line for line in err.splitlines() if "resume=yes" in line]
    assert "Resuming run 1" in project.run(*shlex.split(line)[1:], "--own").err
    assert len(project.records) == 6
    assert (project.folder / "out/audit.md").read_text("utf-8").startswith("#")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Name the site"),
        (["URL", "-o", "audit.pdf"], "cannot be written as .pdf"),
        (["URL", "-o", "scrapy.cfg/report.html"], "cannot be written"),
        (["URL", "DEPTH_LIMIT=3"], "Did you mean -s DEPTH_LIMIT=3?"),
    ],
)
def test_a_mistake_is_refused_before_any_request(project, site, words, message):
    words = [word.replace("URL", site.url) for word in words]
    assert message in project.run("audit", *words, code=2).err
    assert not site.log


def test_a_crawl_as_an_audit_counts_its_faults_and_names_the_next_command(project, site):
    site.page("/", "/dead", "/accepted")
    settings = {"SITEMAPPER_IGNORE": [{"url": "accepted"}], "SITEMAPPER_DIR": "my crawls"}
    err = project.crawl(site, SITEMAPPER_AUDIT=True, **settings).err
    assert "Found 1 error and " in err
    (line,) = [line for line in err.splitlines() if "--by page" in line]
    assert "/dead" in project.run(*shlex.split(line.partition(": ")[2])[1:]).out


@pytest.mark.parametrize(
    ("before", "now", "text"),
    [
        (
            (10, 10, 90, 5),
            (20, 20, 80, 5),
            "80 to read, then 5 to check, 1.0/s, about 0:01:25",
        ),
        ((10, 10, 40, 0), (20, 20, 90, 0), "90 to read, 1.0/s, at least 0:01:30 left"),
        ((20, 20, 0, 70), (20, 30, 0, 60), "checking files and links: 60 to go, 1.0/s, about 0:01"),
        ((20, 20, 3, 0), (20, 20, 3, 0), "3 to read, waiting for an answer"),
    ],
)
def test_progress_says_what_is_being_done_and_how_sure_its_estimate_is(before, now, text):
    works = (Work(at, each[0], 0, *each[1:]) for at, each in ((0, before), (10, now)))
    assert describe(*works).startswith(f"20 pages, 0 errors, {text}")
