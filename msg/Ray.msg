# A half-line. The direction is a unit vector.

geometry_msgs/Point origin
geometry_msgs/Vector3 direction
