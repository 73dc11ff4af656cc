"""Scores the crawler's guesses on real applications whose faults, pages and changes are known."""
