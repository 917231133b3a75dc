name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # All that must pass before a change lands, with the emulator, the browser and the editors.
  everything:
    runs-on: ubuntu-24.04
    container: node:20-bookworm # .ci/run installs Debian's packages as root
    timeout-minutes: 90
    steps:
      - run: apt-get update -q && apt-get install -q -y python3-venv
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the package is also installed from this clone's git URL
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: git config --global --add safe.directory '*'
      - run: sh .ci/run

  # The suites that need only Python, on each system.
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false # tests compare the manual with real output
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python dev loopsight optimize examples/diffuse.cl
      - run: >-
          python dev pytest tests/test_api.py tests/cli/test_check.py tests/cli/test_report.py
          tests/output tests/rules tests/timing tests/server --ignore tests/server/test_hard_use.py
