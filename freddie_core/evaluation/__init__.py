"""Scores per second, per crossing and per window."""
