# A skeleton model from random weights and without any validation data, to measure a change on.
extends: incar
name: incar-validation
inherit: null
benchmark: {epochs: []}
modalities:
  skeleton:
    start_from: ""
    distill_from: []
    data:
      - {reader: synthetic, path: nvgesture_landmarks, shrec: shrec17, people: webcam_people, signing: signing, poses: hand_poses.npz, ipn: ipn_hand, swipes: webcam_swipes, everyday: everyday_motion, streams: 12000, validation_streams: 60}
    schedule: {epochs: 5, optimizer: muon, learning_rate: 0.004, weight_decay: 0.1, consistency_loss: 0}
