"""All the SQL. The store is the only truth about a run."""
