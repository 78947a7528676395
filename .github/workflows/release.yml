# Publishes the library and the CLI for a tag such as v0.2.0. contributing/releasing.md has the steps.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - run: scripts/release-notes.sh "$GITHUB_REF_NAME"
      - name: Refuse a manual that still says the crates are unpublished
        run: if git grep -n "not on crates.io" -- README.md docs; then exit 1; fi
      - run: cargo publish --dry-run --locked --package nvcc-build --package cargo-nvcc

  ci:
    needs: check
    uses: ./.github/workflows/ci.yml

  publish:
    needs: ci
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: crates-io
    steps:
      - uses: actions/checkout@v4
      # The job `check` has built both, so no build script runs while the token is set.
      - run: cargo publish --no-verify --locked --package nvcc-build --package cargo-nvcc
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}

  announce:
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: scripts/release-notes.sh "$GITHUB_REF_NAME" >"$RUNNER_TEMP/notes.md"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file "$RUNNER_TEMP/notes.md"
        env:
          GH_TOKEN: ${{ github.token }}
