format_version: 1
name: trained
labels:
- swipe_left
- swipe_right
- two_fingers
- none
rate: 15
modalities:
  skeleton:
    architecture: compact-joints
    parameters: 11336
    input:
      region: hand
      size: 48
      crop: 1.0
      stretch: false
      normalise: frame
      bgr: false
      normals: metric
      units_per_metre: 1000.0
    window: 40
    frames: 40
    temperature: 0.354
    weight: 1.0
gesture_seconds: 1.2
thresholds:
  skeleton: 0.75
default_threshold: 0.9
