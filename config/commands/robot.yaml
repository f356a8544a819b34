# A wave calls the robot, pointing sends a goal, and a palm stops. Use it with commands:=robot.
# The base needs its own command timeout, and the stop gesture is not an emergency stop.
wake_gesture: shake_hand
stop_gesture: palm
max_seconds: 10.0
max_distance: 3.0
on_wake: {publish: robot/command, type: std_msgs/msg/String, message: {data: come}}
on_stop: {publish: robot/command, type: std_msgs/msg/String, message: {data: stop}}
values:
  # Requires depth, and tf from the camera's optical frame to odom.
  - publish: goal_pose
    type: geometry_msgs/msg/PoseStamped
    while_pose: point
    floor: {frame: odom, robot_frame: base_link}
