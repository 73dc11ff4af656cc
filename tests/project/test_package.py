"""The installed package, away from the checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from support.checkout import copy_checkout
from support.cli import BIN, ROOT, need, read_lines

OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")


def call(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(source):
    call(sys.executable, "-m", "pip", "wheel", *OFFLINE[:3], "-w", source / "dist", source)
    return next((source / "dist").iterdir())


def git_url(source):
    git = (need("git"), "-c", "user.name=Test", "-c", "user.email=test@example.test")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        call(*git, *words, cwd=source)
    return f"git+{source.as_uri()}"


def data_files(folder):
    """The package's files that are not Python, such as migrations and the report's page."""
    paths = (folder / "sitemapper").rglob("*.*")
    return {path.relative_to(folder) for path in paths if path.suffix not in (".py", ".pyc")}


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_command_works_from_any_folder(project, site, tmp_path, package):
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / BIN.name / "python"
    own = call(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    # The dependencies are borrowed, so that the test needs no network. The checkout is not.
    Path(own, "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(python, "-m", "pip", "install", *OFFLINE, package(copy_checkout(tmp_path / "source")))
    project.program = [python.with_name("sitemapper")]
    del project.env["PYTHONPATH"]
    (project.folder / "scrapy.cfg").unlink()

    site.page("/", "/dead")
    target = {"start": site.url, "DOWNLOAD_DELAY": 0}
    project.write("sitemapper_settings.py", f"SITEMAPPER_TARGETS = {{'mine': {target}}}")
    project.run("crawl", "site", target="mine")
    assert len(read_lines(project.folder / "mine.jsonl")) == 2
    assert "/dead" in project.run("report").out
    assert "/dead" in project.run("audit", site.url, "--own").out
    assert "<script>" in (project.folder / "report.html").read_text("utf-8")
    assert data_files(Path(own)) == data_files(ROOT) != set()
