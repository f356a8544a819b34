# The ablation with two linear layers in place of the convolutions.
extends: jointsformer-nvgesture
name: jointsformer-nvgesture-linear
shared: {architecture: jointsformer-linear}
