packages:
  - packages/*
  - e2e
  - examples
# A package's tests may use the packages above it.
ignoreWorkspaceCycles: true
