# Input and arming state of the recogniser. Treat a timeout on this topic as BLIND.

uint8 BLIND=0
uint8 IDLE=1
uint8 HAND_SEEN=2

# The stamp of the last frame used.
std_msgs/Header header
uint8 state
# Whether any hand is armed. Always true if needs_wake is false.
bool armed
bool needs_wake
# The modalities that receive usable frames.
string[] branches
# Time until the arming expires without another command; 0 if needs_wake is false.
float32 armed_seconds
# The label of a gesture that was rejected within the last second because its hand was not armed.
string refused
# The stamp of the last wake gesture.
builtin_interfaces/Time woken
