# The five libraries of examples/portable on real Windows and macOS machines.
# This workflow has never been run. It is only checked with actionlint.
name: Platforms

on:
  workflow_dispatch:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  SYSFORGE_ORIGINS: ${{ github.workspace }}/sources

jobs:
  # These machines have no apt, so Debian's archives are fetched for them.
  sources:
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: SYSFORGE_ORIGINS=apt cargo run --package cargo-sysforge -- vendor sources --package portable
      - uses: actions/upload-artifact@v4
        with:
          name: sources
          path: sources

  run:
    needs: sources
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, features: "serd,snappy,uv,xxhash,yaml", static: 1 }
          - { os: macos-latest, features: "serd,snappy,uv,xxhash,yaml", static: 0 }
          # libyaml's configure does not drive MSVC, and xxHash exports nothing from a DLL unless it is told to.
          - { os: windows-latest, features: "snappy,uv,xxhash", static: 1 }
          - { os: windows-latest, features: "snappy,uv,xxhash", static: 1, rustflags: -Ctarget-feature=+crt-static }
          - { os: windows-latest, features: "snappy,uv", static: 0 }
    env:
      RUSTFLAGS: ${{ matrix.rustflags }}
      SERD_STATIC: ${{ matrix.static }}
      SNAPPY_STATIC: ${{ matrix.static }}
      UV_STATIC: ${{ matrix.static }}
      XXHASH_STATIC: ${{ matrix.static }}
      YAML_STATIC: ${{ matrix.static }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: sources
          path: sources
      - if: runner.os == 'macOS'
        run: brew install autoconf automake libtool meson ninja
      - run: cargo run --package portable --no-default-features --features ${{ matrix.features }}
      - run: cargo run --package cargo-sysforge -- verify
