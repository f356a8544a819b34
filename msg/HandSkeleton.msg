# MediaPipe's 21 landmarks of one hand.

uint8 BLIND=0
uint8 NO_HAND=1
uint8 HAND=2

std_msgs/Header header
uint8 state
# See Hand.id.
uint32 track_id
# Handedness; one of GestureStamped's HAND_* constants.
uint8 hand
# The source image: color, infrared, or depth for the shaded depth crop.
string source
# The intrinsics of the source image, upright and unmirrored.
Pinhole camera
# Interleaved x, y, z of each landmark; empty without a hand. x and y are normalised by the image width
# and height; z is the distance behind the wrist, on the scale of x.
float32[] landmarks
# The track_id of every message of this tick, one per hand. A tick without a hand has one message.
uint32[] track_ids
# True during ego-motion, when the hand's apparent motion is not classified.
bool camera_moves
