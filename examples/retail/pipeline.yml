name: retail
libraries:
  - glob:
      include: transformations/**
configuration:
  landing: data
