"""What answers a request: the HTTP client, a built folder, and the browser."""
