"""advertools: with_advertools.py URL."""

import sys
from urllib.parse import urlsplit

import advertools

advertools.crawl(
    sys.argv[1],
    "pages.jsonl",
    follow_links=True,
    allowed_domains=[urlsplit(sys.argv[1]).hostname],
    custom_settings={
        "LOG_LEVEL": "WARNING",
        "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
        "DOWNLOAD_DELAY": 0,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    },
)
