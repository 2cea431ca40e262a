# Runs the single-machine tests on the systems that `make test` does not support.
# This workflow has been checked with actionlint, and has never been run.
name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  macos-and-windows:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: macos-15, compiler: cc }
          - { runner: macos-15-intel, compiler: cc }
          # MinGW's compiler links to a DLL directly, whichever compiler built it.
          - { runner: windows-2022, compiler: gcc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      # One test compares the C header with what it generates, line ends included.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: shivammathur/setup-php@v2
        with:
          php-version: "8.4"
          extensions: ffi
          coverage: none
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - run: python -m pip install pytest pytest-timeout
      - run: cargo build --release --locked --workspace --all-targets
      - run: cargo test --release --locked --workspace --no-fail-fast
      - run: python -m pytest --confcutdir=tests/platforms tests/platforms/check_processes.py
        env:
          UNIFLAKE_TEST_BUILT: target/release
          UNIFLAKE_TEST_LANGUAGES: c python node php
          CC: ${{ matrix.compiler }}
