name: incar
seed: 1
camera:
  max_range: 3.2
thresholds:
  skeleton: 0.44
talking_margin: 0.92
objection_weight: 3.0
meanings:
  swipe_up:
    flat_margin: 0.3
    return_stroke: swipe_down
  swipe_down:
    flat_margin: 0.3
    return_stroke: swipe_up
  two_fingers_left:
    flat_margin: 0.5
    mirror: two_fingers_right
    return_stroke: two_fingers_right
  two_fingers_right:
    flat_margin: 0.5
    mirror: two_fingers_left
    return_stroke: two_fingers_left
  two_fingers_up:
    flat_margin: 0.4
    return_stroke: two_fingers_down
  two_fingers_down:
    flat_margin: 0.4
    return_stroke: two_fingers_up
  two_fingers_forward:
    flat_margin: 0.4
  rotate_cw:
    kind: ongoing
    flat_margin: 0.4
    mirror: rotate_ccw
    return_stroke: rotate_ccw
  rotate_ccw:
    kind: ongoing
    flat_margin: 0.4
    mirror: rotate_cw
    return_stroke: rotate_cw
  one_finger:
    kind: pose
    flat_margin: 0.3
  two_fingers:
    kind: pose
    flat_margin: 0.2
  three_fingers:
    kind: pose
    flat_margin: 0.3
  thumb_up:
    kind: pose
    flat_margin: 0.4
    return_stroke: thumb_down
  open_hand:
    flat_margin: 0.3
  close_twice:
    flat_margin: 0.55
  push_down:
    flat_margin: 0.3
    return_stroke: push_up
  push_up:
    margin: 0.5
    return_stroke: push_down
  push_forward:
    flat_margin: 0.8
    return_stroke: pull_in
  pull_in:
    flat_margin: 0.85
    return_stroke: push_forward
  shake_hand:
    kind: ongoing
    flat_margin: 0.85
timing:
  return_stroke: 1.6
notes: 'The default pack of gesture_ros: hand gestures on continuous video, from a
  camera that faces the

  user. The measurements on real data are in `docs/results.md`.


  **These weights learnt from WLASL, whose terms forbid commercial use.** The recipe
  `open` builds a

  pack from permissively licensed data.


  The skeleton model learnt from streams composed of real landmark tracks and scripted
  hands. The depth

  and normals models learnt from rendered streams and 31 real clips of UTD-MHAD (Chen
  et al., ICIP 2015).

  The pack has not been measured with gloves, with children, across skin tones, or
  with any physical

  camera, and it is no safety function.

  '
inherit:
  pack: releases/incar-0.2.0@sha256:966c83e134c8331f988e7b337fd405f63b7b12c7f66d25d0f1414b07e48ac19a
  models:
  - depth
  - normals
  - motion
benchmark:
  epochs:
  - 1
modalities:
  skeleton:
    architecture: causal-joints
    frames: 58
    half: true
    start_from: runs/incar-finetune/pack
    distill_from:
    - releases/incar-0.2.0@sha256:966c83e134c8331f988e7b337fd405f63b7b12c7f66d25d0f1414b07e48ac19a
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
    - reader: scripted
      path: .
      streams: 0
      validation_streams: 16
    schedule:
      epochs: 2
      batch: 12
      optimizer: adamw
      learning_rate: 0.0005
      weight_decay: 0.05
      label_smoothing: 0.01
      keep: last
      recall_loss: 0.5
      peak_loss: 0.5
      gesture_weight: 1.5
      consistency_loss: 4.0
      ema_decay: 0.997
      workers: 0
    augment:
      rotate: 14.0
      tilt: 16.0
      stretch: 0.15
      flip: 0.5
      noise: 0.01
      travel: 0.2
      speed: 0.15
      lose: 0.2
