"""Trains networks on labelled data, and writes them as a model pack."""
