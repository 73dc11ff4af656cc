"""Downloader middlewares, one policy a file. settings.py gives the reasons for their order."""
