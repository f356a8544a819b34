"""Model packs: their manifest, labels and networks."""
