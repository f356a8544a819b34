"""Hand detection and tracking, ego-motion detection and hand geometry."""
