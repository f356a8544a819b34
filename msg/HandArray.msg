# All tracked hands of one tick; empty if there is none.

# The frame's stamp, and the camera's optical frame: the depth camera's, while depth is available.
std_msgs/Header header
Hand[] hands
