# The skeleton model of `open` alone, which trains in minutes and serves a webcam.
extends: open
name: open-skeleton
modalities:
  skeleton: {}
