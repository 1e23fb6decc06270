"""Series become orbits, get labels and a quality check, and go into a store that feeds batches."""
