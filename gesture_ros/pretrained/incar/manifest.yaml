format_version: 3
name: incar
labels:
- swipe_left
- swipe_right
- swipe_up
- swipe_down
- two_fingers_left
- two_fingers_right
- two_fingers_up
- two_fingers_down
- click
- beckon
- open_hand
- shake_hand
- one_finger
- two_fingers
- three_fingers
- push_up
- push_down
- push_forward
- pull_in
- rotate_cw
- rotate_ccw
- two_fingers_forward
- close_twice
- thumb_up
- ok
- thumb_down
- palm
- fist
- none
rate: 15
modalities:
  skeleton:
    architecture: causal-joints
    parameters: 831917
    input:
      region: hand
      size: 48
      crop: 1.0
      stretch: false
      normalise: frame
      bgr: false
      normals: metric
      units_per_metre: 1000.0
      farthest: 0.0
    window: 58
    frames: 58
    temperature: 1.0
    weight: 1.0
    gesture_odds: 1.0
    poses:
    - one_finger
    - two_fingers
    - three_fingers
    - thumb_up
    - ok
    - thumb_down
    - palm
    - fist
    - point
    - none
  depth:
    architecture: causal-frames
    parameters: 984809
    input:
      region: hand
      size: 48
      crop: 1.0
      stretch: false
      normalise: frame
      bgr: false
      normals: metric
      units_per_metre: 1000.0
      farthest: 0.0
    window: 58
    frames: 58
    temperature: 1.0
    weight: 1.0
    gesture_odds: 10.0
    poses:
    - one_finger
    - two_fingers
    - three_fingers
    - thumb_up
    - ok
    - thumb_down
    - palm
    - fist
    - point
    - none
  normals:
    architecture: causal-frames
    parameters: 987113
    input:
      region: hand
      size: 48
      crop: 1.0
      stretch: false
      normalise: frame
      bgr: false
      normals: metric
      units_per_metre: 1000.0
      farthest: 0.0
    window: 58
    frames: 58
    temperature: 1.0
    weight: 1.0
    gesture_odds: 10.0
    poses:
    - one_finger
    - two_fingers
    - three_fingers
    - thumb_up
    - ok
    - thumb_down
    - palm
    - fist
    - point
    - none
meanings:
  swipe_left:
    mirror: swipe_right
    return_stroke: swipe_right
  swipe_right:
    mirror: swipe_left
    return_stroke: swipe_left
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
  push_up:
    margin: 0.5
    return_stroke: push_down
  push_down:
    flat_margin: 0.3
    return_stroke: push_up
  push_forward:
    flat_margin: 0.8
    return_stroke: pull_in
  pull_in:
    flat_margin: 0.85
    return_stroke: push_forward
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
  thumb_up:
    kind: pose
    flat_margin: 0.4
    return_stroke: thumb_down
  thumb_down:
    kind: pose
    return_stroke: thumb_up
  one_finger:
    kind: pose
    flat_margin: 0.3
  two_fingers:
    kind: pose
    flat_margin: 0.2
  three_fingers:
    kind: pose
    flat_margin: 0.3
  ok:
    kind: pose
  palm:
    kind: resting_pose
  fist:
    kind: resting_pose
  shake_hand:
    kind: ongoing
    flat_margin: 0.85
  beckon:
    kind: ongoing
  two_fingers_forward:
    flat_margin: 0.4
  open_hand:
    flat_margin: 0.3
  close_twice:
    flat_margin: 0.55
timing:
  confirm: 0.13
  release: 0.13
  held_release: 0.8
  rest: 0.7
  return_stroke: 1.6
  one_at_a_time: false
thresholds:
  skeleton: 0.44
  depth: 0.85
  normals: 0.85
  depth+normals: 0.6
  depth+skeleton: 0.6
  normals+skeleton: 0.6
  depth+normals+skeleton: 0.45
talking_margin: 0.92
objection_weight: 3.0
default_threshold: 0.9
