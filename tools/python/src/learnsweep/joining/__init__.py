"""Several results files as one Dataset."""
