# Rebuilds the default pack, after `incar-finetune`; see docs/training.md.
extends: incar-finetune
name: incar
seed: 1
inherit:
  pack: &release releases/incar-0.2.0@sha256:966c83e134c8331f988e7b337fd405f63b7b12c7f66d25d0f1414b07e48ac19a
  models: [depth, normals, motion]
benchmark: {epochs: [1]}
# The highest value at which the regression test of wide, opposite swipes passes.
thresholds: {skeleton: 0.44}
talking_margin: 0.92
objection_weight: 3
timing: {return_stroke: 1.6}
# The margins follow each label's false events on the validation negatives.
meanings:
  swipe_up: {flat_margin: 0.3, return_stroke: swipe_down}
  swipe_down: {flat_margin: 0.3, return_stroke: swipe_up}
  two_fingers_left: {flat_margin: 0.5, mirror: two_fingers_right, return_stroke: two_fingers_right}
  two_fingers_right: {flat_margin: 0.5, mirror: two_fingers_left, return_stroke: two_fingers_left}
  two_fingers_up: {flat_margin: 0.4, return_stroke: two_fingers_down}
  two_fingers_down: {flat_margin: 0.4, return_stroke: two_fingers_up}
  two_fingers_forward: {flat_margin: 0.4}
  rotate_cw: {kind: ongoing, flat_margin: 0.4, mirror: rotate_ccw, return_stroke: rotate_ccw}
  rotate_ccw: {kind: ongoing, flat_margin: 0.4, mirror: rotate_cw, return_stroke: rotate_cw}
  one_finger: {kind: pose, flat_margin: 0.3}
  two_fingers: {kind: pose, flat_margin: 0.2}
  three_fingers: {kind: pose, flat_margin: 0.3}
  thumb_up: {kind: pose, flat_margin: 0.4, return_stroke: thumb_down}
  open_hand: {flat_margin: 0.3}
  close_twice: {flat_margin: 0.55}
  push_down: {flat_margin: 0.3, return_stroke: push_up}
  # Raising a hand resembles it.
  push_up: {margin: 0.5, return_stroke: push_down}
  # Without depth, leaning or turning the hand resembles these.
  push_forward: {flat_margin: 0.8, return_stroke: pull_in}
  pull_in: {flat_margin: 0.85, return_stroke: push_forward}
  # Drumming fingers and many signs resemble it.
  shake_hand: {kind: ongoing, flat_margin: 0.85}
notes: |
  The default pack of gesture_ros: hand gestures on continuous video, from a camera that faces the
  user. The measurements on real data are in `docs/results.md`.

  **These weights learnt from WLASL, whose terms forbid commercial use.** The recipe `open` builds a
  pack from permissively licensed data.

  The skeleton model learnt from streams composed of real landmark tracks and scripted hands. The depth
  and normals models learnt from rendered streams and 31 real clips of UTD-MHAD (Chen et al., ICIP 2015).
  The pack has not been measured with gloves, with children, across skin tones, or with any physical
  camera, and it is no safety function.
modalities:
  skeleton:
    start_from: runs/incar-finetune/pack
    # Restores what the first stage forgot.
    distill_from: [*release]
    schedule: {epochs: 2, learning_rate: 0.0005, consistency_loss: 4}
