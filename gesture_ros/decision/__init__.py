"""Score fusion, event detection, arming and rejection reasons."""
