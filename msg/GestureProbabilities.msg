# One modality's class probabilities for one hand, over the window that ends at the header's stamp.

uint8 BLIND=0
uint8 NO_HAND=1
uint8 HAND=2

std_msgs/Header header
string modality
# Detection state of the window. Fusion excludes a BLIND modality, and counts NO_HAND as none.
uint8 state
# Detection state of the last frame.
uint8 frame_state
string[] labels
float32[] probabilities
# Start time of the hand's latest movement.
builtin_interfaces/Time start
# Handedness; one of GestureStamped's HAND_* constants.
uint8 hand
# See Hand.id.
uint32 track_id
# The track_id of every message of this tick, one per hand. A tick without a hand has one message.
uint32[] track_ids
# x, y, z in metres, for an upright and unmirrored image; zeros while the hand is not detected.
float32[3] position
# The pose in the last frames; see Hand.pose.
string pose
# Only in fused scores: the top-scoring gesture's threshold, and whether this hand is armed.
float32 threshold
bool is_armed
