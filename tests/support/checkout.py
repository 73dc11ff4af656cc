import shutil

from support.cli import ROOT


def copy_checkout(folder):
    """What a user's clone has, less the tests."""
    for name in ("sitemapper", "demo"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "requirements.txt", "setup.py", "scrapy.cfg", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder
