"""One module for each node's processing stage. No module imports ROS."""
