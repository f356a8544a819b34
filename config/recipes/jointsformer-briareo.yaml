# Zhong et al. on Briareo, with landmarks from its colour images.
extends: jointsformer
name: jointsformer-briareo
rate: 15
shared:
  data: [{reader: briareo, path: briareo, streams: [color], frames: 0}]
