"""Value types, the camera model, landmark geometry, topics and time synchronisation."""
