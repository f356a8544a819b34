# Drives a base in short moves. Use it with commands:=teleoperation.
# The base needs its own command timeout, and the stop gesture is not an emergency stop.
wake_gesture: ok
stop_gesture: palm
max_linear: 0.3
max_angular: 0.8
max_seconds: 3.0
commands:
  thumb_up: {publish: cmd_vel, type: geometry_msgs/msg/Twist, message: {linear: {x: 0.15}}, seconds: 1.5}
  three_fingers: {publish: cmd_vel, type: geometry_msgs/msg/Twist, message: {linear: {x: -0.15}}, seconds: 1.5}
  # The robot faces the user, so their right is its left.
  two_fingers_right: {publish: cmd_vel, type: geometry_msgs/msg/Twist, message: {angular: {z: 0.4}}, seconds: 1.0}
  two_fingers_left: {publish: cmd_vel, type: geometry_msgs/msg/Twist, message: {angular: {z: -0.4}}, seconds: 1.0}
