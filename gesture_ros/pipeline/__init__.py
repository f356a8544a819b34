"""The graph of stages, its offline runner, and conversion to and from ROS messages."""
