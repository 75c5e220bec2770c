name: Desktop bundles

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux bundle runs where the C library is no older than the one that it was built on.
          - { runner: ubuntu-22.04, folder: dcod, program: dcod, screen: xvfb-run --auto-servernum }
          - { runner: windows-2025, folder: dcod, program: dcod.exe }
          - { runner: macos-15, folder: dcod.app, program: Contents/MacOS/dcod }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      FOLDER: ${{ matrix.folder }}
      PROGRAM: ${{ matrix.program }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: bash .ci/system-packages
      - name: Install dcod with the CPU build of torch
        run: pipx run uv pip install --system --torch-backend cpu ".[bundle]"
      - name: Build
        run: python -m PyInstaller packaging/bundle/dcod.spec
      - name: Use it
        run: ${{ matrix.screen }} python packaging/check_install.py "dist/$FOLDER" "dist/$FOLDER/$PROGRAM"
      - name: Pack, since an artifact keeps neither links nor permissions
        if: runner.os != 'Windows'
        run: tar -czf dcod.tar.gz -C dist "$FOLDER"
      - uses: actions/upload-artifact@v4
        with:
          name: dcod-${{ runner.os }}-${{ runner.arch }}
          path: ${{ runner.os == 'Windows' && 'dist/dcod' || 'dcod.tar.gz' }}
          if-no-files-found: error
