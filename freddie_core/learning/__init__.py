"""Settings, the model, its file, and the one training loop."""
