name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      CHROMIUM: google-chrome  # Ubuntu's own Chromium is a snap
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run

  # The runners have no GPU: macOS offers a virtual Metal device, and Windows its software Direct3D 12.
  desktop:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: macos-latest
            ffmpeg: brew install ffmpeg
          - os: windows-latest
            ffmpeg: choco install ffmpeg --yes --no-progress
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: ${{ matrix.ffmpeg }}
      - run: python -m pip install --editable ".[dev]"
      - run: splatrender devices
      - run: splatrender turntable demo -o demo.mp4 --size 320x180 --frames 12
      - run: python -m pytest
