# One hand. Geometry is in metres, for the images as published, regardless of mirror and rotation.

uint8 SIDE_UNKNOWN=0
uint8 SIDE_LEFT=1
uint8 SIDE_RIGHT=2

# Track id: constant while the hand is tracked, and never reused.
uint32 id
uint8 side
# palm, fist, point, thumb_up, thumb_down, ok, one_finger, two_fingers, three_fingers or none.
string pose
# The palm's centre. Its x axis runs from the wrist to the fingers, and z is the outward normal.
geometry_msgs/Pose palm
# True if the distance is estimated from the hand's size, not measured from depth.
bool is_estimate
# 21 joints, in MediaPipe's order. Empty if the hand is too far away to resolve fingers.
geometry_msgs/Point[] joints
# A ray from the index fingertip along the finger. Zeros unless is_pointing.
bool is_pointing
Ray pointing
# From 0, when the tips of thumb and index finger touch, to 1.
float32 pinch
# Radians circled since the dial started, positive for clockwise as the user sees it; 0 if inactive.
float32 dial
# Whether this hand may give commands. Without a wake gesture, false only during the two-hand veto.
bool is_armed
# The gesture in progress, or empty, and the ratio of its score to its threshold.
string gesture
float32 progress
