#!/bin/sh
# Compiles the static binary, for both the Dockerfile and `make dist`. Run it at the top of the checkout.
#
#   packaging/static-binary.sh FILE
#
# A builder image may have no bash, so this needs only sh, cp and Rust.
set -eu
file=${1:?usage: packaging/static-binary.sh FILE}

# Naming the target keeps the static flag away from procedural macros, which cannot be static.
target=$(rustc --print host-tuple)
RUSTFLAGS='-C target-feature=+crt-static' cargo build --locked --release --bin rolloutwatch --target "$target"
cp "${CARGO_TARGET_DIR:-target}/$target/release/rolloutwatch" "$file"
