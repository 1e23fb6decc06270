"""A model: its inputs, its file, the one training loop, and the way from probabilities to crossings."""
