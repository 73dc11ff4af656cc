"""The command line.

`scrapy` imports every module here at each start. So the engine, which a report does not need, and
the checks and formats, which a plain crawl does not need, are imported where they are used.
"""
