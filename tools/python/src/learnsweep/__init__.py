"""Statistics, figures and reports for the results files of learnsweep."""
