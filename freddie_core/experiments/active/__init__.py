"""Active learning by whole orbits."""
