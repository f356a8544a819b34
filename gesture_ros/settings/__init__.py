"""Parameters and camera presets."""
