# The default gestures from this project's scripted hands alone, so that no data set's terms apply.
name: open
camera: {max_range: 3.2}
talking_margin: 0.85
objection_weight: 2
timing: {return_stroke: 1.6}
notes: |
  It learnt from synthetic hands alone. It has seen no real hand and no real tracker, so it misses
  more gestures than the default pack, and fires more often by mistake.
shared:
  architecture: causal-frames
  half: true
  data: [{reader: scripted, path: ., depth: true, streams: 1000, validation_streams: 30}]
  schedule: {epochs: 12, batch: 3, optimizer: muon, learning_rate: 0.002, weight_decay: 0.1, label_smoothing: 0.01, gesture_weight: 2, peak_loss: 0.25, teacher_loss: 0.3, keep: last}
  augment: {rotate: 12, scale: 0.18, stretch: 0.1, shift: 0.06, flip: 0.35, travel: 0.2, speed: 0.15, lose: 0.2}
modalities:
  skeleton:
    architecture: causal-joints
    data: [{reader: scripted, path: ., streams: 3000, validation_streams: 20}]
    schedule: {epochs: 4, batch: 12, learning_rate: 0.004, gesture_weight: 1.5, peak_loss: 0.5, recall_loss: 0.5, teacher_loss: 0}
    augment: {rotate: 8, tilt: 10, stretch: 0.15, flip: 0.4, noise: 0.01}
  depth: {}
  normals: {}
