"""Synthetic hand motion and rendering, for training data and the demo."""
