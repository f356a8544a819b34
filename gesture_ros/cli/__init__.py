"""The gesture-ros command."""
