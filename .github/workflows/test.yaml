name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: Kubernetes ${{ matrix.kubernetes }}, Node ${{ matrix.node }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { kubernetes: "1.34.3", node: "24.16.0" }
          - { kubernetes: "1.29.4", node: "22.19.0" }
    env:
      KEELSON_KUBERNETES_VERSION: ${{ matrix.kubernetes }}
      KEELSON_NODE_VERSION: ${{ matrix.node }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: ~/.cache/keelson
          key: tools-${{ matrix.kubernetes }}-${{ matrix.node }}-${{ hashFiles('hack/lib/setup.sh') }}
      - uses: mamba-org/setup-micromamba@v2 # For Helm, PostgreSQL and Prometheus.
      - run: hack/test

  pod:
    name: The site operator in real Pods
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: hack/tools/crane/go.mod
          cache-dependency-path: hack/tools/crane/go.sum
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with:
          cluster_name: keelson
      - run: hack/test --pod --context kind-keelson
