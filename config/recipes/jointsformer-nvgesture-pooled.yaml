# The ablation with pooling in place of the Transformer.
extends: jointsformer-nvgesture
name: jointsformer-nvgesture-pooled
shared: {architecture: jointsformer-pooled}
