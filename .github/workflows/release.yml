# Builds and checks every platform's files. For a tag, it puts them in a draft release.
# If the repository's variable PUBLISH is true, it then publishes the packages and the service's image.
name: Release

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
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        libc: [glibc, musl]
        include:
          # What is built here runs on this C library's version and later: glibc 2.28, musl 1.2.
          - { libc: glibc, image: "almalinux:8" }
          - { libc: musl, image: "alpine:3.22" }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker run --rm --volume "$PWD:$PWD" --workdir "$PWD" "$IMAGE" sh .github/dist-in-container.sh
        env:
          IMAGE: ${{ matrix.image }}
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.runner }}-${{ matrix.libc }}
          path: dist/
          if-no-files-found: error

  macos-and-windows:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.14t
            3.13
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: shivammathur/setup-php@v2
        with:
          php-version: "8.4"
          extensions: ffi, zip
          coverage: none
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - run: python -m pip install maturin pytest pytest-timeout
      - run: scripts/dist
        env:
          PYTHON: python
          # That check drives cc and pkg-config.
          PYTEST_ADDOPTS: ${{ runner.os == 'Windows' && '-k "not pkg_config"' || '' }}
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  gather:
    needs: [linux, macos-and-windows]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          path: build/platforms
      # Every platform makes the sdist, and one copy stays.
      - run: |
          mkdir dist
          for platform in build/platforms/*; do cp "$platform"/* dist; done
          python3 scripts/artifacts.py gather dist
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/
      - if: github.ref_type == 'tag'
        run: |
          test -f "dist/uniflake-${GITHUB_REF_NAME#v}.tgz" || { echo "The tag is not the packages' version." && exit 1; }
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  pypi:
    needs: gather
    if: github.ref_type == 'tag' && vars.PUBLISH == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - run: mkdir dist && cp release/*.whl "release/uniflake-${GITHUB_REF_NAME#v}.tar.gz" dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  npm:
    needs: gather
    if: github.ref_type == 'tag' && vars.PUBLISH == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      # Trusted publishing needs npm 11.5.1, which this Node has.
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          check-latest: true
      # npm requires the package to name the repository that publishes it.
      - run: |
          tar xf "uniflake-${GITHUB_REF_NAME#v}.tgz"
          cd package
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm publish

  crates:
    needs: gather
    if: github.ref_type == 'tag' && vars.PUBLISH == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - uses: rust-lang/crates-io-auth-action@v1
        id: auth
      - run: cargo publish --locked --package uniflake-format --package uniflake-protocol --package uniflake --package uniflake-cli
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.auth.outputs.token }}

  image:
    needs: gather
    if: github.ref_type == 'tag' && vars.PUBLISH == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: release
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: dist
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      # An image's name must be in lower case.
      - run: |
          docker buildx build --push --platform linux/amd64,linux/arm64 --file examples/docker/service.Dockerfile \
            --tag "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}" dist
