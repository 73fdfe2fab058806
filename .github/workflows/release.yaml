# Attaches the files of `make dist` to a GitHub release, for a tag such as v1.2.3.
#
# It pushes no image. The chart and install.yaml keep their placeholder for one, and the release's notes say so.
name: release

on:
  push:
    tags: ['v*']

permissions: {}

jobs:
  # Compiling runs the build scripts of other crates, so this job's token cannot write.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      RUSTUP_TOOLCHAIN: '1.95'
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check that the tag names the version
        run: packaging/check-version.sh "$GITHUB_REF_NAME"
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build the files
        run: DOWNLOAD_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME" make dist
      - uses: actions/upload-artifact@v6
        with:
          name: dist
          path: target/dist
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: dist
          path: dist
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          NOTES: >-
            The command line and kubectl plugin is in the archive, and needs nothing else.
            This release has no container image. To run the controller, build the Dockerfile at this tag and push the
            result. Then name it in the chart's `image.repository`, or in the Deployment in `install.yaml`.
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --notes "$NOTES"
