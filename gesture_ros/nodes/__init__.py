"""The ROS 2 nodes that wrap the stages."""
