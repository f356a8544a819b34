# One hand, cropped from an upright and unmirrored depth frame.

uint8 BLIND=0
uint8 NO_HAND=1
uint8 HAND=2

std_msgs/Header header
uint8 state
# See Hand.id.
uint32 track_id
# 32FC1 metres or 32FC3 normals, with zeros where there is no surface. Empty without a hand.
sensor_msgs/Image image
# The intrinsics of the crop.
Pinhole camera
# Left, top, width and height in the frame's pixels. It may extend beyond the frame.
int32[4] box
# x, y, z of the hand in metres.
float32[3] centre
# The track_id of every message of this tick, one per hand. A tick without a hand has one message.
uint32[] track_ids
# True during ego-motion, when the hand's apparent motion is not classified.
bool camera_moves
# True if motion is detected within the depth range.
bool has_motion
