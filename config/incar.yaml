# The default value of every parameter. A params_file needs only the values that it overrides.
/**:
  ros__parameters:
    model: incar
    modalities: ""
    device: cpu

    color_topic: ""
    depth_topic: ""
    infrared_topic: ""
    field_of_view: 70.0
    depth_scale: 0.001
    mirror: false
    rotation: 0

    zone_left: 0.0
    zone_top: 0.0
    zone_right: 1.0
    zone_bottom: 1.0
    min_range: 0.15
    max_range: 1.2

    max_hands: 2
    skeleton_source: auto
    tracker_confidence: 0.3
    hand_model: ""
    publish_tf: false

    fusion_weights: ""
    threshold: 0.0
    gesture_thresholds: ""
    gestures: ""
    wake_gesture: ""
    wake_seconds: 8.0
    stop_gesture: ""
    extra_gestures: ""
