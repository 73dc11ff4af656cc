"""Chromium, through Playwright. It has no network of its own: see network.py."""
