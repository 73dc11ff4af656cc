"""The HTTP client behind Scrapy's downloader."""
