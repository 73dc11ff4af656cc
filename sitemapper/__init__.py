"""A Scrapy project that maps a website.

The public interface is the command line, the settings, the output formats and the few classes
that docs/scrapy.md names. Everything else is internal and may change in any release.
"""

__version__ = "1.2.0"
