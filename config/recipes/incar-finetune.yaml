# The first stage of `incar`: the skeleton model of release 0.2.0, fine-tuned on every source.
name: incar-finetune
camera: {max_range: 3.2}
modalities:
  skeleton:
    architecture: causal-joints
    half: true
    start_from: releases/incar-0.2.0@sha256:966c83e134c8331f988e7b337fd405f63b7b12c7f66d25d0f1414b07e48ac19a
    data:
      - reader: synthetic
        path: nvgesture_landmarks
        shrec: shrec17
        people: webcam_people
        signing: signing
        poses: hand_poses.npz
        sfinge: sfinge3d
        webcam: webcam_streams
        ipn: ipn_hand
        swipes: webcam_swipes
        everyday: everyday_motion
        all_subjects: true
        streams: 5000
        validation_streams: 0
      - {reader: scripted, path: ., streams: 0, validation_streams: 16}
    schedule: {epochs: 4, batch: 12, optimizer: adamw, learning_rate: 0.001, weight_decay: 0.05, label_smoothing: 0.01, gesture_weight: 1.5, peak_loss: 0.5, recall_loss: 0.5, keep: last, ema_decay: 0.997, workers: 0}
    augment: {rotate: 14, tilt: 16, stretch: 0.15, flip: 0.5, travel: 0.2, speed: 0.15, lose: 0.2, noise: 0.01}
