# A streaming pack for SFINGE 3D, from its dictionary and, for motion that means nothing, streams 1 to 24.
name: sfinge3d
mode: stream
rate: 20
train_on_validation: true
thresholds: {skeleton: 0.8}
modalities:
  skeleton:
    architecture: compact-joints
    frames: 48
    data: [{reader: sfinge3d, path: sfinge3d, joined: 150}]
    schedule: {epochs: 40, batch: 16, windows: 6, label_smoothing: 0.02, keep: last}
    augment: {rotate: 12, tilt: 12, stretch: 0.1, noise: 0.01, travel: 0.25, speed: 0.25}
