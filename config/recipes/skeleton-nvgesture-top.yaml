# The overhead view, to fuse with the front one.
extends: skeleton-nvgesture
name: skeleton-nvgesture-top
shared:
  data: [{reader: nvgesture-landmarks, path: nvgesture_landmarks, view: top}]
