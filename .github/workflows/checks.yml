name: Checks

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # new releases of the dependencies come without a push
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the CPU build of torch
        run: |
          python -m venv .venv
          pipx run uv pip install --torch-backend cpu "$(sed -n 's/^torch=//p' .ci/run)"
      - run: bash .ci/run

  ranges:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { end: lowest, python: "3.11" }
          - { end: newest, python: "3.13" }
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    env:
      END: ${{ matrix.end }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/system-packages
      - name: Test with the ${{ matrix.end }} versions
        run: |
          python -m venv .venv
          source .venv/bin/activate
          torch=torch
          if [[ $END == lowest ]]; then torch=$(python .ci/floors.py | grep '^torch=='); fi
          pipx run uv pip install --torch-backend cpu "$torch"
          bash .ci/ranges "$END"
