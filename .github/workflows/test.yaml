name: test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  unit:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.15"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make test lint

  cluster:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        kubernetes: [1.33.4, 1.34.3]
    env:
      CLUSTER_KUBE_VERSION: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade test installs the last release from its commit
      - uses: helm/kind-action@v1
        with:
          install_only: true
      - uses: azure/setup-helm@v4
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends prometheus
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 && echo "$HOME/go/bin" >>"$GITHUB_PATH"
      - run: make e2e

  images:
    uses: ./.github/workflows/images.yaml
