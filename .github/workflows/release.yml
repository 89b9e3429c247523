# Tests and builds on each platform. A tag such as v0.1.0 also publishes the binaries.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-14, target: aarch64-apple-darwin }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, suffix: .exe, rustflags: -Ctarget-feature=+crt-static }
          # The oldest image, so that the binary needs no newer glibc than 2.35.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      CARGO_PROFILE_RELEASE_STRIP: symbols
      RUSTFLAGS: ${{ matrix.rustflags }}
      BINARY: ruki${{ matrix.suffix }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.100
      - run: cargo test --locked --release --target "$TARGET"
      - run: cargo build --locked --release --target "$TARGET"
      - name: Package
        run: |
          mkdir ruki
          cp -r "target/$TARGET/release/$BINARY" README.md LICENSE docs kb ruki
          tar -czf "ruki-$TARGET.tar.gz" ruki
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: ruki-*.tar.gz

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum ruki-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md." ruki-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
