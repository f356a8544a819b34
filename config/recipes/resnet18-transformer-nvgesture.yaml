# Tables 1 and 2 of D'Eusanio et al. It needs the full NVGesture.
extends: resnet18-transformer
name: resnet18-transformer-nvgesture
shared:
  # The gradients are taken in the levels of the 8-bit depth video.
  input: {units_per_metre: 400}
modalities:
  color:
    data: [{reader: nvgesture, path: nvgesture, streams: [color]}]
  depth:
    data: [{reader: nvgesture, path: nvgesture, streams: [depth]}]
  normals:
    data: [{reader: nvgesture, path: nvgesture, streams: [depth]}]
  infrared:
    data: [{reader: nvgesture, path: nvgesture, streams: [infrared]}]
  flow:
    data: [{reader: nvgesture, path: nvgesture, streams: [color]}]
