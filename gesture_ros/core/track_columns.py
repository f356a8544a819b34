"""Named columns of the last axis of hand tracks and motion rows."""

# A track has one row per tick: x/z, y/z, the logarithm of the apparent palm size, and presence,
# which is 1 if a hand is detected and 0 otherwise.
TRACK_WIDTH = 4
X_COLUMN, Y_COLUMN, LOG_SIZE_COLUMN, PRESENCE_COLUMN = range(TRACK_WIDTH)

# Slices, which keep the last axis.
POSITION = slice(None, 3)
XY = slice(None, 2)
LOG_SIZE = slice(2, None)  # Relative to the POSITION columns.
PRESENCE = slice(3, None)

# A motion row holds the flattened joints, followed by the POSITION columns of the track.
ROW_X_COLUMN, ROW_Y_COLUMN, ROW_LOG_SIZE_COLUMN = range(-3, 0)
ROW_JOINTS = slice(None, -3)
ROW_POSITION = slice(-3, None)
ROW_XY = slice(-3, -1)
ROW_LOG_SIZE = slice(-1, None)
