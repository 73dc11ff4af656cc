"""Set up your crawl here. docs/reference.md has every setting in full.

-s NAME=VALUE beats a target, and a target beats the rest of this file.
"""

from importlib.util import find_spec
from typing import Any

# ---- Your sites ----------------------------------------------------------------------------------

# A URL or e-mail address for the User-Agent, so that a site's owner can reach you.
SITEMAPPER_CONTACT: str | None = None

# `scrapy crawl site -a target=NAME` writes NAME.jsonl. A target holds arguments and any settings.
SITEMAPPER_TARGETS: dict[str, dict[str, Any]] = {
    # python -m http.server 8000 --bind 127.0.0.1 --directory demo
    "demo": {
        "start": "http://127.0.0.1:8000/",
        "DEPTH_LIMIT": 0,
        "DOWNLOAD_DELAY": 0,
        "SITEMAPPER_SITEMAPS": True,
        "SITEMAPPER_CHECK_ASSETS": True,
        "SITEMAPPER_FIELDS": {"price": {"css": "p.price::text", "urls": "/shop/"}},
    },
}

# ---- How far -------------------------------------------------------------------------------------

DEPTH_LIMIT = 2  # Clicks from a start URL; 0 is no limit.
CLOSESPIDER_PAGECOUNT = 100  # The exact ceiling on records; 0 is none.

SITEMAPPER_HOSTS: list[str] = []  # More hosts in scope: ["docs.example.com", "*.example.org"]
SITEMAPPER_ALLOW: list[str] = []  # Regular expressions, searched for in the canonical URL.
SITEMAPPER_DENY: list[str] = []
SITEMAPPER_DROP_PARAMS: list[str] = []  # Besides tracking and session ones: ["sort", "ref_*"]
SITEMAPPER_URL_RULES: list[list[str]] = []  # A site's own duplicates: [[r"/index\.html$", "/"]]
SITEMAPPER_TRUST_CANONICAL = False
SITEMAPPER_OBEY_NOFOLLOW = False
SITEMAPPER_FOLLOW_LINKS = True  # False requests only the start URLs and where they redirect.
SITEMAPPER_FOLLOW_ACTIONS: bool | list[str] = False  # True, or patterns: links such as "log out".
SITEMAPPER_TRAP_LIMITS: dict[str, int] = {}  # {"path_depth": 40, "urls_per_pattern": 0}

# ---- What to check -------------------------------------------------------------------------------

SITEMAPPER_AUDIT = False  # A full check of the site. It turns the next two on, if they are None.
SITEMAPPER_SITEMAPS: bool | None = None  # Also crawl what the site's sitemaps list.
SITEMAPPER_CHECK_ASSETS: bool | None = None  # Check images, scripts and styles.
SITEMAPPER_CHECK_EXTERNAL = False  # Check links to other sites.
SITEMAPPER_IGNORE: list[dict[str, str]] = []  # Accepted findings: [{"url": "/old/"}]
SITEMAPPER_CHECKS: dict[str, int | None] = {}  # Your own checks: {"mychecks.NoPrice": 500}
SITEMAPPER_AUDIT_LIMITS: dict[str, float] = {}  # The numbers behind advice: {"title_length": 70}

# ---- How to reach the site -----------------------------------------------------------------------

SITEMAPPER_PROXY: str | None = None  # "http://user:password@proxy.example:3128"
SITEMAPPER_COOKIES: str | None = None  # The path of a cookies.txt with a browser's login.
# {"url": "/login", "user": "ann", "password": "${SHOP_PASSWORD}"} logs in by the site's own form.
SITEMAPPER_LOGIN_FORM: dict[str, Any] | None = None
SITEMAPPER_LOGIN_PROOF: str | None = None  # A pattern that the start page has only when logged in.
SITEMAPPER_DOCUMENT_ROOT: str | None = None  # A built site's folder, read in place of its host.
SITEMAPPER_CLEAN_URLS = True  # In that folder, /about finds about.html.

# ---- How gently ----------------------------------------------------------------------------------

DOWNLOAD_DELAY = 1  # Seconds between a response and the next request to its host.
CONCURRENT_REQUESTS_PER_DOMAIN = 1  # Raise it, with a delay of 0, for a site of your own.
CONCURRENT_REQUESTS = 128  # Over all hosts. It is also the most that a kill makes us repeat.
ROBOTSTXT_OBEY = True
SITEMAPPER_ON_429 = "stop"  # Or "wait": honour Retry-After, slow down and go on.

DOWNLOAD_TIMEOUT = 15  # For the whole response. Scrapy's default is 180.
DOWNLOAD_MAXSIZE = 25 * 2**20  # After decompression. Scrapy's default is 1 GiB.
RETRY_TIMES = 2
REDIRECT_MAX_TIMES = 10
DOWNLOAD_VERIFY_CERTIFICATES = True  # Scrapy's default is False.

# ---- What to take from the pages -----------------------------------------------------------------

SITEMAPPER_FIELDS: dict[str, Any] = {}  # {"price": "p.price::text"}
SITEMAPPER_EXTRAS: list[str] = []  # links, images, headers, text, html, markdown, metadata, product
SITEMAPPER_CONTENT: str | None = None  # CSS for the main content. None finds it on each page.
SITEMAPPER_CONTENT_IGNORE: str | None = None  # CSS for what is no content, and never a change.
SITEMAPPER_DOWNLOAD_TYPES: list[str] = []  # ["application/pdf", "image/*"]
SITEMAPPER_ARCHIVE = False  # Keep responses as WARC, for `scrapy reparse`.

ITEM_PIPELINES: dict[str, int] = {}

# ---- Pages that scripts draw ---------------------------------------------------------------------

SITEMAPPER_RENDER: list[str] | None = None  # None renders shells; patterns, just those; [], none.
SITEMAPPER_RENDER_WAIT: str | None = None  # CSS for what a page must show before it is taken.
SITEMAPPER_RENDER_CLICK: str | None = None  # CSS for what to click, such as "button.more".
SITEMAPPER_RENDER_POST: list[str] = []  # Where scripts may POST: ["/graphql$"]
SITEMAPPER_BROWSER: str | None = None  # Chromium's path, if it is not Playwright's or on PATH.

# ---- Where it goes -------------------------------------------------------------------------------

FEEDS = {"pages.jsonl": {"format": "jsonlines", "overwrite": True}}
SITEMAPPER_DIR = "crawls"  # A folder per site: store, summary.json, archive and files.
SITEMAPPER_STORE: str | None = None  # A postgresql:// URL, to share a run between workers.
SITEMAPPER_REVISIT = "changed"  # Or "due", or "all".
SITEMAPPER_KEEP_RUNS = 0  # 0 keeps all.
SITEMAPPER_RESUME_HOURS = 20  # For this long, the same command continues a run that was cut short.

# ---- Wiring --------------------------------------------------------------------------------------
# Your own entries in these dicts, from a target or -s, are added to the ones below.

BOT_NAME = "sitemapper"
SPIDER_MODULES = ["sitemapper.spiders"]
COMMANDS_MODULE = "sitemapper.commands"
ADDONS = {"sitemapper.addons.StockScrapy": 0}
SCHEDULER = "sitemapper.scheduler.StoreScheduler"
REQUEST_FINGERPRINTER_CLASS = "sitemapper.fingerprinter.CanonicalFingerprinter"
ITEM_PROCESSOR = "sitemapper.extensions.ending.CheckedPipelines"

DOWNLOADER_MIDDLEWARES = {
    "sitemapper.middlewares.repeats.CallbackRepeatMiddleware": 550,
    "sitemapper.middlewares.bounces.BounceMiddleware": 570,
    "sitemapper.middlewares.login.LoginMiddleware": 580,
    "sitemapper.middlewares.cookies.StartCookiesMiddleware": 585,
    "sitemapper.middlewares.outage.OutageMiddleware": 590,
    # It sees a response before those above, so a challenge is no outage and no lost login.
    "sitemapper.middlewares.challenges.ChallengeMiddleware": 595,
    "sitemapper.middlewares.conditional.OutsideLinkMiddleware": 597,
    # A disallowed URL must not use up the ceiling; a page that is carried over must.
    "sitemapper.middlewares.robots.RobotsMiddleware": 600,
    "sitemapper.middlewares.views.ViewsMiddleware": 605,
    "sitemapper.middlewares.ceiling.CeilingMiddleware": 610,
    "sitemapper.middlewares.conditional.ConditionalMiddleware": 620,
    "sitemapper.middlewares.access.RefererMiddleware": 700,
    "sitemapper.middlewares.documentroot.DocumentRootMiddleware": 930,
    "sitemapper.middlewares.proxy.ProxyMiddleware": 935,
    # Late, so that nothing can hold a request back between their checks and the socket.
    "sitemapper.middlewares.pacing.PacingMiddleware": 940,
    "sitemapper.middlewares.ratelimit.RateLimitMiddleware": 950,
    # After all that may add a header, and after the wait, in which a cookie may change.
    "sitemapper.middlewares.access.AccessMiddleware": 952,
    "sitemapper.middlewares.cookies.CookieMiddleware": 955,
}

# These replace Scrapy's lists. A component that is only switched off is still imported.
DOWNLOADER_MIDDLEWARES_BASE = {
    # Scope, redirects and retries are rows in the store, and the download handler takes care of
    # timeouts and decompression. A subclass's allowed_domains hold for its callbacks' requests.
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": 50,
    "scrapy.downloadermiddlewares.httpauth.HttpAuthMiddleware": 300,
    "scrapy.downloadermiddlewares.defaultheaders.DefaultHeadersMiddleware": 400,
    "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware": 500,
}
# A page's depth and URL length are judged when it is admitted, and every status is a record.
SPIDER_MIDDLEWARES_BASE = {
    # Nearest to the engine, so that it counts what the other middlewares have let through.
    "sitemapper.extensions.delivery.ResumableCallbacks": 0,
    "sitemapper.middlewares.callbacks.CallbackErrorMiddleware": 50,
    "sitemapper.middlewares.callbacks.CallbackRequestMiddleware": 900,
}
# Only http(s), so that no link reads a local file.
DOWNLOAD_HANDLERS_BASE = {
    "http": "sitemapper.download.handler.HttpHandler",
    "https": "sitemapper.download.handler.HttpHandler",
}
# No telnet console and no remote control: the process listens on no port.
EXTENSIONS_BASE = {
    # First, since the others may need the run's outcome when the engine has stopped.
    "sitemapper.extensions.ending.RunEnding": -10,
    "scrapy.extensions.corestats.CoreStats": 0,
    "scrapy.extensions.logcount.LogCount": 0,
    "scrapy.extensions.memusage.MemoryUsage": 0,
    "sitemapper.extensions.ending.CloseSpiderExceptPageCount": 0,
    "sitemapper.extensions.feeds.ResumingFeedExporter": 0,
    # After the feeds, since a record counts as delivered only when they have it.
    "sitemapper.extensions.delivery.DeliveryTracker": 10,
    "sitemapper.extensions.progress.Progress": 20,
    "sitemapper.extensions.summary.Summary": 30,
    "sitemapper.extensions.privacy.PrivateFiles": 40,
}

FEED_EXPORTERS = {
    "csv": "sitemapper.exporters.SpreadsheetExporter",
    "jl": "sitemapper.exporters.LinesExporter",
    "jsonl": "sitemapper.exporters.LinesExporter",
    "jsonlines": "sitemapper.exporters.LinesExporter",
    "xml": "sitemapper.exporters.WellFormedXmlExporter",
}
FEED_STORAGES = {
    "": "sitemapper.extensions.feeds.FileFeedStorage",
    "file": "sitemapper.extensions.feeds.FileFeedStorage",
}
FEED_EXPORT_ENCODING = "utf-8"

LOGSTATS_INTERVAL = 10  # Seconds between lines of progress, where there is no bar.
DOWNLOAD_DELAY_JITTER = 0  # Scrapy's jitter also goes below the delay.
CONCURRENT_ITEMS = 1  # The default starts 100 tasks for each response.
SCRAPER_SLOT_MAX_ACTIVE_SIZE = 100 * 2**20  # With 5 MB, one large page would stop all requests.
WARN_ON_GENERATOR_RETURN_VALUE = False  # It reads the callback's source, which an egg lacks.
ASYNCIO_EVENT_LOOP = "uvloop.Loop" if find_spec("uvloop") else None
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
