name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  prebuild:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-gnu, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, glibc: ".2.17" }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, glibc: ".2.17" }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: win32-x64, runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
      GLIBC: ${{ matrix.glibc }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: rustup update stable && rustup target add "$TARGET"
      - name: Build with zig, for an old glibc or for musl
        if: runner.os == 'Linux'
        env:
          RUSTFLAGS: -C target-feature=-crt-static
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          source "$RUNNER_TEMP/zig/bin/activate"
          pip install cargo-zigbuild ziglang
          cargo zigbuild --release --locked --target "$TARGET$GLIBC"
      - name: Build
        if: runner.os != 'Linux'
        env:
          # So that the addon needs no Visual C++ runtime to be installed.
          RUSTFLAGS: ${{ runner.os == 'Windows' && '-C target-feature=+crt-static' || '' }}
        run: cargo build --release --locked --target "$TARGET"
      - name: Name the addon
        run: |
          mkdir prebuilds
          find "target/$TARGET/release" -maxdepth 1 \( -name '*.so' -o -name '*.dylib' -o -name '*.dll' \) \
            -exec cp {} "prebuilds/zero-cost-compare.$PLATFORM.node" \;
      - name: Run the example on the prebuilt
        run: |
          # Without the tests, the tree loads as an installed package does.
          rm -r __test__
          case $PLATFORM in
            *-musl) docker run --rm -v "$PWD:/package" -w /package node:26-alpine node examples/start.js ;;
            *) node examples/start.js ;;
          esac
          test ! -e prebuilds/built
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: prebuilds/*.node
          if-no-files-found: error

  package:
    needs: prebuild
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: prebuilds
          merge-multiple: true
      - name: Pack, without rebuilding this runner's addon
        run: npm pack --ignore-scripts
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: "*.tgz"
      - name: Attach the tarball to a release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" ./*.tgz --notes-file CHANGELOG.md
