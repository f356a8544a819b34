# ResNet-18 + Transformer with the training of D'Eusanio et al. (3DV 2020), on whole frames.
# The paper stops early and names no epoch limit.
name: resnet18-transformer
mode: clip
rate: 15
shared:
  architecture: resnet18-transformer
  settings: {depth: 6, width: 512, dropout: 0.1, pretrained: true}
  input: {region: frame, size: 224, normals: gradient}
  frames: 40
  int8: true
  data: [{reader: folders, path: clips}]
  schedule:
    epochs: 200
    batch: 8
    optimizer: adam
    learning_rate: 0.0001
    decay: none
    weight_decay: 0.0001
    clip_gradients: 0
    patience: 20
  augment: {scale: 0.2, shift: 0.06, rotate: 15}
modalities:
  color: {}
