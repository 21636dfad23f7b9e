"""Checks the claims of both papers against the sweeps in jobs/sweeps. Start tools/reproduce."""
