# 3D-Jointsformer with the training of Zhong et al. (Sensors 2023), on NVGesture's landmarks.
# The paper names no augmentation; `trim` stands for its use of a clip's central 90 %.
name: jointsformer
mode: clip
rate: 30
shared:
  architecture: jointsformer
  frames: 32
  int8: true
  data: [{reader: nvgesture-landmarks, path: nvgesture_landmarks}]
  schedule:
    epochs: 100
    batch: 32
    optimizer: adam
    learning_rate: 0.001
    decay: none
    weight_decay: 0.0001
    clip_gradients: 40
    patience: 100
  augment: {trim: 0.05}
modalities:
  skeleton: {}
