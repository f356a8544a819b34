# Table 4 of D'Eusanio et al. It needs Briareo.
extends: resnet18-transformer
name: resnet18-transformer-briareo
modalities:
  color:
    data: [{reader: briareo, path: briareo, streams: [color]}]
  depth:
    data: [{reader: briareo, path: briareo, streams: [depth]}]
  normals:
    data: [{reader: briareo, path: briareo, streams: [depth]}]
  infrared:
    data: [{reader: briareo, path: briareo, streams: [infrared]}]
