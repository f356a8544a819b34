# `open` with the recordings whose licences allow commercial use, and a motion encoder of its own.
extends: open
name: open-ipn
motion: {signing: "", people: "", nvgesture: "", shrec: "", poses: "", ipn: ipn_hand, everyday: everyday_motion, scripted: 40, steps: 2000}
notes: |
  Every model was trained from random weights, on scripted hands and on the sources below.
shared:
  data:
    - &streams {reader: scripted, path: ., ipn: ipn_hand, everyday: everyday_motion, webcam: webcam_streams, depth: true, streams: 1000, validation_streams: 30}
modalities:
  skeleton:
    data: [{<<: *streams, depth: false, streams: 8000}]
  depth: {}
  normals: {}
