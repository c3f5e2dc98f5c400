packages:
  - packages/*
  - e2e
  - examples
# A package's tests may use the packages above it.
ignoreWorkspaceCycles: true
# esbuild finds its program without its install script.
allowBuilds:
  esbuild: false
