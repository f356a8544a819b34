# Zhong et al. on the Multimodal Hand Gesture Dataset, with landmarks from its infrared images.
extends: jointsformer
name: jointsformer-mmhgd
shared:
  data: [{reader: folders, path: mmhgd, layout: subject/class, stream: infrared}]
