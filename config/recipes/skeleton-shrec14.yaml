# Starts from the default pack's motion encoder, and so from outside data.
extends: skeleton-nvgesture
name: skeleton-shrec14
shared:
  start_from: incar
  data: [{reader: shrec17, path: shrec17, classes: 14}]
  schedule: {epochs: 16}
  augment: {rotate: 18, tilt: 25, stretch: 0.2, noise: 0.03, travel: 0.35, speed: 0.35, trim: 0.15, lose: 0}
