# IPN Hand's own 13 classes, from its continuous training recordings.
name: ipn-hand
timing: {confirm: 0.2, held_release: 1.2}
modalities:
  skeleton:
    architecture: causal-joints
    settings: {dropout: 0.15}
    half: true
    data: [{reader: ipn-hand, path: ipn_hand, classes: ipn}]
    schedule: {epochs: 80, patience: 80, batch: 24, optimizer: muon, learning_rate: 0.004, weight_decay: 0.2, label_smoothing: 0.02, gesture_weight: 1.5, peak_loss: 0.5, recall_loss: 1, ema_decay: 0.99, keep: last}
    augment: {rotate: 18, tilt: 24, stretch: 0.22, flip: 0.5, travel: 0.3, speed: 0.25, lose: 0.2, noise: 0.025}
