# The checks of .ci/run, except tests/real and the fault scripts, which are not in the repository.
name: Checks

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
  check:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Lint, python: "3.11", job: lint }
          - { name: Blender 4.2, python: "3.11", job: --bpy 4.2 test tests/test_extension.py }
          - name: Blender 5.0
            python: "3.11"
            job: --bpy 5.0 test -m "not slow" tests/addon/{scene,bakes,takes,importing,exporting,ui} tests/test_extension.py
          - { name: Blender 5.2, python: "3.13", job: --bpy 5.2 test --all --ignore=tests/window }
          - { name: Zips, python: "3.11", job: build }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends ffmpeg
      - run: python tools/run.py ${{ matrix.job }}
      - if: matrix.job == 'build'
        uses: actions/upload-artifact@v4
        with:
          name: zips
          path: dist/*.zip

  window:
    # The window's tests are written for Debian 13's Blender, 4.3.
    name: Blender 4.5, and the window
    runs-on: ubuntu-24.04
    container: python:3.11-trixie
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: |
          apt-get update
          apt-get install -y --no-install-recommends blender python3-numpy libgl1-mesa-dri libglx-mesa0 ffmpeg xvfb
      - run: python tools/run.py --bpy 4.5 test -m "not once" --blender=/usr/bin/blender
