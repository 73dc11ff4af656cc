"""Keeping the components that a run needs in place, whatever the user has set around them."""

from typing import Any

from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import load_object

from sitemapper import settings as defaults
from sitemapper.config.values import Values
from sitemapper.errors import UsageError

_ABOVE_THE_COMMAND_LINE = 50
_ENDING = "sitemapper.extensions.ending.RunEnding"
_COMPONENTS = ("ITEM_PIPELINES", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS")


def override(settings: BaseSettings, name: str, value: Any) -> None:
    """Replaces a setting, where `set` would merge a dict into the old one."""
    del settings[name]
    settings.set(name, value, _ABOVE_THE_COMMAND_LINE)


def keep_wiring(settings: BaseSettings) -> None:
    """Raises UsageError for a component that cannot be loaded, or that would break the run."""
    _check_components(settings)
    _check_engine(settings)
    # A user's dict of components adds to ours, where it would replace it.
    middlewares = defaults.DOWNLOADER_MIDDLEWARES
    settings["DOWNLOADER_MIDDLEWARES_BASE"].update(middlewares, _ABOVE_THE_COMMAND_LINE)
    for name in ("FEED_EXPORTERS", "FEED_STORAGES"):
        override(settings, name, getattr(defaults, name) | settings.getdict(name))
    # Without a reactor, Scrapy puts handlers of its own in DOWNLOAD_HANDLERS_BASE.
    handlers = dict(settings["DOWNLOAD_HANDLERS_BASE"]) | settings.getdict("DOWNLOAD_HANDLERS")
    override(settings, "DOWNLOAD_HANDLERS", handlers)
    ending = {_ENDING: defaults.EXTENSIONS_BASE[_ENDING]}
    override(settings, "EXTENSIONS", settings.getdict("EXTENSIONS") | ending)


def _check_components(settings: BaseSettings) -> None:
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


def _check_engine(settings: BaseSettings) -> None:
    # To `issubclass`, any class with a scheduler's methods is a subclass of ours.
    if load_object(defaults.SCHEDULER) not in load_object(settings["SCHEDULER"]).__mro__:
        raise UsageError(
            "SCHEDULER cannot be replaced, since the store is the queue. To share a run between "
            "machines, see SITEMAPPER_STORE."
        )
    if settings["TWISTED_REACTOR"] != default_settings.TWISTED_REACTOR:
        raise UsageError("TWISTED_REACTOR must stay the asyncio reactor. Leave it unset.")
