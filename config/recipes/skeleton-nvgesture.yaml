# Our best model for trimmed clips of landmarks.
name: skeleton-nvgesture
mode: clip
rate: 30
train_on_validation: true
shared:
  architecture: motion-joints
  frames: 32
  data: [{reader: nvgesture-landmarks, path: nvgesture_landmarks}]
  schedule: {epochs: 40, batch: 48, optimizer: muon, learning_rate: 0.004, weight_decay: 0.1, label_smoothing: 0.1, patience: 1000, keep: last, workers: 0}
  augment: {rotate: 15, tilt: 20, stretch: 0.15, noise: 0.02, travel: 0.3, speed: 0.35, trim: 0.15, lose: 0.2}
modalities:
  skeleton: {}
