"""Finding a browser for SITEMAPPER_RENDER."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

from sitemapper.errors import UsageError

_ON_PATH = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# Playwright's blocking API cannot run beside the crawl's event loop.
_ASK_PLAYWRIGHT = """
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    print(playwright.chromium.executable_path)
"""


def find_browser(named: str) -> str:
    """SITEMAPPER_BROWSER, else one on PATH, else Playwright's own."""
    if not find_spec("scrapy_playwright"):
        raise UsageError(
            "SITEMAPPER_RENDER needs an extra. Install it: pip install scrapy-playwright"
        )
    if named:
        found = shutil.which(os.path.expanduser(named))  # noqa: PTH111  (Path would drop a "./")
        problem = f"SITEMAPPER_BROWSER: {named} is no program"
    else:
        found = _on_path() or _of_playwright()
        problem = "SITEMAPPER_RENDER needs a browser"
    if not found:
        raise UsageError(f"{problem}. Install one: playwright install chromium")
    return found


def _on_path() -> str | None:
    return next(filter(None, map(shutil.which, _ON_PATH)), None)


def _of_playwright() -> str | None:
    asked = subprocess.run([sys.executable, "-c", _ASK_PLAYWRIGHT], capture_output=True, text=True)
    return shutil.which(asked.stdout.strip())
