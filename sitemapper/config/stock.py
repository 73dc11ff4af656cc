"""Settings that would not do what the user expects: misspelled, without effect, or harmful.

A setting of Scrapy's that is not named here acts as Scrapy documents it.
"""

from collections.abc import Iterator
from difflib import get_close_matches

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object

from sitemapper import settings as defaults
from sitemapper.config.values import Values
from sitemapper.errors import UsageError, suggestion

_OURS = [name for name in dir(defaults) if name.isupper()]
_COMPONENTS = ("ITEM_PIPELINES", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS")
# For each reason, the settings that it takes the effect from.
NO_EFFECT = {
    "the delay always grows when a host is under strain": "AUTOTHROTTLE_ENABLED",
    "see SITEMAPPER_REVISIT and SITEMAPPER_ARCHIVE": "HTTPCACHE_ENABLED",
    "every run can be resumed from its store": "JOBDIR",
    "see url_length in SITEMAPPER_TRAP_LIMITS": "URLLENGTH_LIMIT",
    "no request comes sooner than DOWNLOAD_DELAY, or later than it must": (
        "DOWNLOAD_DELAY_JITTER RANDOMIZE_DOWNLOAD_DELAY"
    ),
    "DOWNLOAD_DELAY and CONCURRENT_REQUESTS_PER_DOMAIN hold for each host": (
        "CONCURRENT_REQUESTS_PER_IP DOWNLOAD_SLOTS"
    ),
    "the store is the queue, and each host is crawled depth by depth": """
        DEPTH_PRIORITY REDIRECT_PRIORITY_ADJUST RETRY_PRIORITY_ADJUST SCHEDULER_DEBUG
        SCHEDULER_DISK_QUEUE SCHEDULER_MEMORY_QUEUE SCHEDULER_PRIORITY_QUEUE
        SCHEDULER_START_DISK_QUEUE SCHEDULER_START_MEMORY_QUEUE""",
    "REQUEST_FINGERPRINTER_CLASS decides which URLs are one": "DUPEFILTER_CLASS DUPEFILTER_DEBUG",
    "summary.json has the pages by depth": "DEPTH_STATS_VERBOSE",
    "a page's items pass the pipelines one at a time, its record first": "CONCURRENT_ITEMS",
    "every status gives a record, and only a callback's own requests heed it": (
        "HTTPERROR_ALLOW_ALL HTTPERROR_ALLOWED_CODES"
    ),
    "a meta refresh is a link, and SITEMAPPER_DENY can leave it out": (
        "METAREFRESH_ENABLED METAREFRESH_IGNORE_TAGS METAREFRESH_MAXDELAY"
    ),
    "a failure that may pass is retried, and one that stays is in the record": (
        "RETRY_EXCEPTIONS RETRY_GIVE_UP_LOG_LEVEL"
    ),
    "only an embedded file is asked for with a Referer": (
        "REFERER_ENABLED REFERRER_POLICY REFERRER_POLICIES"
    ),
    "robots.txt is read as RFC 9309 has it": "ROBOTSTXT_PARSER",
    "sitemapper has an HTTP client of its own": """
        COMPRESSION_ENABLED COOKIES_DEBUG DNSCACHE_ENABLED DNSCACHE_SIZE DNS_RESOLVER DNS_TIMEOUT
        DOWNLOAD_BIND_ADDRESS DOWNLOAD_FAIL_ON_DATALOSS DOWNLOAD_WARNSIZE
        DOWNLOADER_CLIENTCONTEXTFACTORY DOWNLOADER_CLIENT_TLS_METHOD
        DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING HTTP2_MAX_FRAME_SIZE HTTPX_HTTP2_ENABLED
        TWISTED_DNS_RESOLVER""",
    "only http and https are crawled": "FTP_PASSIVE_MODE FTP_USER FTP_PASSWORD",
    "a crawl listens on no port": "TELNETCONSOLE_ENABLED REMOTE_CONTROL_ENABLED",
    "add scrapy.extensions.memdebug.MemoryDebugger to EXTENSIONS": "MEMDEBUG_ENABLED",
    "a crawl needs asyncio": "FORCE_CRAWLER_PROCESS",
    "the log has no colours": "LOG_COLOR",
}
# Scrapy's components that people switch off by name, and the setting that does it for ours.
_SWITCHES = {
    "RetryMiddleware": "RETRY_ENABLED",
    "RedirectMiddleware": "REDIRECT_ENABLED",
    "CookiesMiddleware": "COOKIES_ENABLED",
    "RobotsTxtMiddleware": "ROBOTSTXT_OBEY",
    "HttpProxyMiddleware": "HTTPPROXY_ENABLED",
    "DownloaderStats": "DOWNLOADER_STATS",
}
# A component of Scrapy's that the user adds again reads its own settings.
_READ_BY = {
    "AUTOTHROTTLE_ENABLED": "AutoThrottle",
    "MEMDEBUG_ENABLED": "MemoryDebugger",
    "TELNETCONSOLE_ENABLED": "TelnetConsole",
    "REMOTE_CONTROL_ENABLED": "RemoteControl",
}


def unused_settings(settings: BaseSettings) -> Iterator[str]:
    """Yields warnings and raises nothing, since a user's own component may read any name."""
    added = str(settings.getdict("EXTENSIONS"))
    for reason, names in NO_EFFECT.items():
        for name in names.split():
            is_read = name in _READ_BY and _READ_BY[name] in added
            if _is_changed(name, settings) and not is_read:
                yield f"{name} has no effect: {reason}."
    for path, order in settings.getdict("DOWNLOADER_MIDDLEWARES").items():
        switch = _SWITCHES.get(str(path).rpartition(".")[2])
        if switch and order is None and str(path).startswith("scrapy."):
            yield f"Switching off {path} has no effect: see {switch}."
    yield from _misspelled(settings)


def _is_changed(name: str, settings: BaseSettings) -> bool:
    if not settings.getpriority(name):
        return False
    usual = vars(defaults).get(name, vars(default_settings).get(name))
    value = settings[name]
    if not usual:
        return bool(value) and str(value).lower() not in ("0", "false")
    return value != usual and str(value).lower() != str(usual).lower()


def _misspelled(settings: BaseSettings) -> Iterator[str]:
    for name in map(str, settings):
        if settings.getpriority(name) and name not in _OURS and name not in vars(default_settings):
            for near in get_close_matches(name.upper(), _OURS, n=1, cutoff=0.9):
                yield f"sitemapper has no setting {name}. Did you mean {near}?"


def refuse_unknown_settings(settings: BaseSettings) -> None:
    """Raises UsageError for a name that starts as ours do, and is none of them."""
    # The shared prefix would make every name look near.
    ours = {name.removeprefix("SITEMAPPER_"): name for name in _OURS}
    for name in map(str, settings):
        if name.upper().startswith("SITEMAP") and name not in _OURS:
            near = get_close_matches(name.upper().partition("_")[2], ours, n=1, cutoff=0.5)
            known = (each for each in _OURS if each.startswith("SITEMAPPER_"))
            hint = f"Did you mean {ours[near[0]]}?" if near else suggestion("", known)
            raise UsageError(f"Unknown setting {name}. {hint}")


def check_components(settings: BaseSettings) -> None:
    """Raises UsageError for a component that cannot be loaded, or that would break the run."""
    named = {name: [settings[name]] for name in ("REQUEST_FINGERPRINTER_CLASS", "SCHEDULER")}
    for name in _COMPONENTS:
        Values(settings).mapping(name)
        named[name] = [path for path, order in settings.getdict(name).items() if order is not None]
    for name, paths in named.items():
        for path in paths:
            try:
                load_object(path)
            except (ImportError, NameError, TypeError, ValueError) as error:
                raise UsageError(f"{name}: cannot load {path}: {error}") from None
    # To `issubclass`, any class with a scheduler's methods is a subclass of ours.
    if load_object(defaults.SCHEDULER) not in load_object(settings["SCHEDULER"]).__mro__:
        raise UsageError(
            "SCHEDULER cannot be replaced, since the store is the queue. To share a run between "
            "machines, see SITEMAPPER_STORE."
        )
    if settings["TWISTED_REACTOR"] != default_settings.TWISTED_REACTOR:
        raise UsageError("TWISTED_REACTOR must stay the asyncio reactor. Leave it unset.")
