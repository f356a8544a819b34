"""Image decoding and conversion, surface normals, optical flow and image quality checks."""
