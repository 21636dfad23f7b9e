"""Data files for `task: data`: `write_data` for arrays, and `learnsweep-data` for tables."""
