name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # Debian, for its chromium.
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The compatibility tests run the last release from git.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: bash .ci/run

  cuda-extra:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: make test-cuda-extra

  images:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        target: [cpu, cuda]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - if: matrix.target == 'cpu'
        run: make image-check
      - run: make image TARGET="$TARGET"
      - name: Transcribe as a pod would, on a read-only root
        run: |
          image=$(docker images --quiet "stenopool:*-$TARGET")
          docker run --rm --interactive --read-only --volume /tmp --volume /models --volume /data "$image" \
            transcribe - --model base < samples/harbour.mp3 | grep "weekly report"
