# The same from random weights, with no outside data.
extends: skeleton-shrec28
name: skeleton-shrec28-fresh
shared: {start_from: ""}
