"""Internal: the web's own rules, as plain code with no Scrapy, I/O or clock."""
