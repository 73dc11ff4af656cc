"""Settings and arguments, for tests that start no process."""

from scrapy.settings import Settings

from sitemapper.config.arguments import Arguments


def settings_with(priority="cmdline", **given):
    settings = Settings()
    settings.setmodule("sitemapper.settings", "project")
    for name, value in given.items():
        if name == "FEEDS":
            del settings[name]
        settings.set(name, value, priority)
    return settings


def arguments_with(**given):
    return Arguments.read({"start": "https://a.test/"} | given, settings_with())
