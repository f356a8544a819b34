# The paper's network at a size that two CPU cores can train, on SHREC'17's real depth crops.
name: resnet18-transformer-shrec
mode: clip
rate: 15
train_on_validation: true
shared:
  architecture: resnet18-transformer
  settings: {depth: 2, width: 128, heads: 4, pretrained: true, track: true}
  input: {size: 32, crop: 0.75}
  frames: 12
  int8: true
  data: [{reader: shrec17-depth, path: shrec17_depth_crops}]
  schedule: {epochs: 14, batch: 16, learning_rate: 0.0007, label_smoothing: 0.1, keep: last}
  augment: {rotate: 12, scale: 0.12, shift: 0.04, travel: 0.2, speed: 0.3, trim: 0.1}
modalities:
  depth: {}
  normals: {}
