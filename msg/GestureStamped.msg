# One performed gesture.

uint8 HAND_UNKNOWN=0
uint8 HAND_LEFT=1
uint8 HAND_RIGHT=2

# The stamp of the last frame used, and the camera's frame id.
std_msgs/Header header
# Match on label. class_id is the label's index, which differs between model packs.
string label
uint16 class_id
# The fused score, from 0 to 1.
float32 confidence
# Estimated start time of the movement, in camera time.
builtin_interfaces/Time start
uint8 hand
# The modalities that contributed to the fused score.
string[] modalities
# The Hand.id of the hand that performed the gesture.
uint32 hand_id
# The hand's last position, within a few centimetres with depth. Zeros for a whole-frame model.
geometry_msgs/Point position
