"""Preprocessing, feature buffering, stream classification and prototype matching."""
