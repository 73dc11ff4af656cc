"""Bringing a store of an earlier format up to today's. N.sql makes format N of the one before."""
