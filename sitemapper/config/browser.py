"""Finding a browser, and saying how to get one."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec

from sitemapper.errors import UsageError

NO_EXTRA = "the render extra is not installed"

# The headless shell comes first, since it costs a fraction of the whole browser.
_ON_PATH = (
    *("chromium-headless-shell", "chrome-headless-shell"),
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
)
# Playwright's blocking API cannot run beside the crawl's event loop.
_ASK_PLAYWRIGHT = """
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    print(playwright.chromium.executable_path)
"""


class NoBrowser(UsageError):
    """Pages cannot be rendered. The text ends with the command that installs what is missing."""

    def __init__(self, problem: str) -> None:
        python = shlex.quote(sys.executable)
        steps = []
        if problem == NO_EXTRA:
            steps.append(f"{python} -m pip install playwright")
        if not steps or not _on_path():
            steps.append(f"{python} -m playwright install --with-deps chromium")
        super().__init__(f"Pages cannot be rendered: {problem}. To install: {' && '.join(steps)}")


def find_browser(named: str) -> str:
    """Returns SITEMAPPER_BROWSER, else one on PATH, else Playwright's own."""
    if not find_spec("playwright"):
        raise NoBrowser(NO_EXTRA)
    if named:
        found = shutil.which(os.path.expanduser(named))  # noqa: PTH111  (Path would drop a "./")
        problem = f"SITEMAPPER_BROWSER, {named}, is no program"
    else:
        found = _on_path() or _of_playwright()
        problem = "no browser was found"
    if not found:
        raise NoBrowser(problem)
    return found


def _on_path() -> str | None:
    return next(filter(None, map(shutil.which, _ON_PATH)), None)


def _of_playwright() -> str | None:
    asked = subprocess.run([sys.executable, "-c", _ASK_PLAYWRIGHT], capture_output=True, text=True)
    return shutil.which(asked.stdout.strip())
