"""A URL's states, and a run's: what is requested next, and what an answer changes."""
