extends: skeleton-shrec14
name: skeleton-shrec28
shared:
  data: [{reader: shrec17, path: shrec17, classes: 28}]
