"""The crawl behind the Scrapy components: what is requested next, and what an answer changes."""
