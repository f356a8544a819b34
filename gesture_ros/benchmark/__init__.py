"""Scores a model pack on every real data set, at a fixed rate of false events."""
