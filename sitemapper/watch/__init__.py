"""What changed between two runs, and how far a run can be trusted."""
