name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false # tests compare files byte for byte
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - name: Lint and test
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update --quiet
          sudo apt-get install --quiet --yes zsh fish
          make test
      # The Makefile is for Unix. Without CI, a test that needs Chromium on PATH skips.
      - name: Test
        if: runner.os != 'Linux'
        env:
          PYTHONUTF8: "1" # tests read and write their fixtures in the default encoding
        run: |
          python -m pip install --editable '.[dev]'
          env -u CI python -m pytest -n auto -m "not shared and not agents"
