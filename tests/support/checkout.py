import shutil

from support.cli import ROOT


def copy_checkout(folder, *, compiled=False):
    """What a user's clone has, less the tests. With `compiled`, its first command starts sooner."""
    # Another test may be writing a compiled file, under a passing name.
    ignore = shutil.ignore_patterns("*.pyc.*" if compiled else "__pycache__")
    for name in ("sitemapper", "demo"):
        shutil.copytree(ROOT / name, folder / name, ignore=ignore)
    for name in ("pyproject.toml", "requirements.txt", "setup.py", "scrapy.cfg", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder
