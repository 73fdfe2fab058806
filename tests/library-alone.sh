#!/usr/bin/env bash
# Checks the library without its default features, for a user who chooses another version of Kubernetes than we do.
set -euo pipefail
cd "$(dirname "$0")/.."

features=(--locked --no-default-features --features k8s-openapi/latest)
dependencies=$(cargo tree "${features[@]}" --edges normal --prefix none)
if grep -E '^(clap|axum|indicatif|prometheus) ' <<<"$dependencies"; then
  echo "tests/library-alone.sh: the library must not depend on those" >&2
  exit 1
fi
if cargo tree "${features[@]}" --edges normal --prefix none --format '{p} {f}' | grep '^k8s-openapi .*earliest'; then
  echo "tests/library-alone.sh: the library must leave k8s-openapi's version to its user" >&2
  exit 1
fi
cargo clippy "${features[@]}" --lib -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc "${features[@]}" --lib --no-deps
