"""Presenting reports, diffs and exports. Each function yields the text of its output."""
