"""Probabilities become regions, and regions a catalogue of crossings."""
