"""The command line. Scrapy imports every module here at each start, so they import late."""
