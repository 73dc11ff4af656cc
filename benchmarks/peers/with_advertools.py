"""advertools: with_advertools.py URL."""

import sys

import advertools

advertools.crawl(
    sys.argv[1],
    "pages.jsonl",
    follow_links=True,
    allowed_domains=["127.0.0.1"],
    include_url_regex=r"^http://127\.0\.0\.1:",
    custom_settings={
        "LOG_LEVEL": "WARNING",
        "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
        "DOWNLOAD_DELAY": 0,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    },
)
