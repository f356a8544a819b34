# The size and intrinsics of an image, in pixels.

uint32 width
uint32 height
float64 fx
float64 fy
float64 cx
float64 cy
