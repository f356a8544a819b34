# The ablation with two linear layers in place of the convolutions.
extends: jointsformer-briareo
name: jointsformer-briareo-linear
shared: {architecture: jointsformer-linear}
