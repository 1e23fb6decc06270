"""Architecture search and active learning."""
