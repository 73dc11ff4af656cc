"""Scrapy extensions: the feeds, progress and the closing summary."""
