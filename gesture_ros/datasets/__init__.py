"""Readers of labelled datasets."""
