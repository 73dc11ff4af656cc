"""Keeping what a logged-in crawl has seen from the machine's other users."""

import os
from contextlib import suppress

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitemapper.engine.session import Component

_GROUP_AND_OTHERS = 0o077


class PrivateFiles(Component):
    """With a login, only the owner may read the site's folder and all that the crawl writes."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.has_login:
            raise NotConfigured
        crawler.signals.connect(self._restore_umask, signals.engine_stopped)
        self._umask = os.umask(_GROUP_AND_OTHERS)
        folder = self.session.folder
        for path in (folder, *folder.glob("*"), *folder.glob("archive/*")):
            # A store's journal comes and goes, and some file systems have no modes.
            with suppress(OSError):
                path.chmod(path.stat().st_mode & ~_GROUP_AND_OTHERS)

    def _restore_umask(self) -> None:
        """The process may be a user's own program, which goes on."""
        os.umask(self._umask)
