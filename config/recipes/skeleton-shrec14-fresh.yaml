# The same from random weights, with no outside data.
extends: skeleton-shrec14
name: skeleton-shrec14-fresh
shared: {start_from: ""}
