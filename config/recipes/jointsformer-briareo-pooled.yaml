# The ablation with pooling in place of the Transformer.
extends: jointsformer-briareo
name: jointsformer-briareo-pooled
shared: {architecture: jointsformer-pooled}
