"""Few-shot enrollment of new gestures, without PyTorch."""
