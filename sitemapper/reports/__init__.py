"""Answers from the store, and a file for each format that they come in."""
