"""The label of the negative class."""

NONE_LABEL = "none"
