"""Command maps, and the state machine that decides when their commands are sent."""
