"""Every guess about a URL or a page."""
