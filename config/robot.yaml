# For a camera on a mobile robot, with the user up to 3.2 m away. Use it with params_file:=robot.
/**:
  ros__parameters:
    min_range: 0.4
    max_range: 3.2
    # Excludes the floor, which appears to move while the robot drives.
    zone_bottom: 0.85
