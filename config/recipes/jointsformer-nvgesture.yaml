# The paper's network, with the schedule and augmentation that a thousand clips need.
extends: jointsformer
name: jointsformer-nvgesture
train_on_validation: true
shared:
  schedule: {epochs: 50, optimizer: adamw, learning_rate: 0.001, decay: cosine, weight_decay: 0.05, clip_gradients: 40, label_smoothing: 0.1, keep: last}
  augment: {rotate: 15, tilt: 15, stretch: 0.12, noise: 0.015, travel: 0.25, speed: 0.3, trim: 0.15}
