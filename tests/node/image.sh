#!/usr/bin/env bash
# Builds the Dockerfile into a docker-archive, with no image registry.
#
#   tests/node/image.sh ARCHIVE [BINARY]     BINARY gets a copy of the program in the image
#
# The builder image is made of this machine's Rust toolchain and C compiler. Crates and compiled
# dependencies stay in target/image, so a second build compiles only what changed.
set -euo pipefail
shopt -s inherit_errexit
archive=$(realpath "${1:?usage: tests/node/image.sh ARCHIVE [BINARY]}")
binary=${2:+$(realpath "$2")}
cd "$(dirname "$0")/../.."

cache=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}/image")
mkdir -p "$cache/target"
scratch=$(mktemp -d)
buildah() { command buildah --root "$scratch/storage" --runroot "$scratch/run" "$@"; }
trap 'buildah rm --all >/dev/null; umount --quiet "$scratch/storage/overlay" || true; rm -rf "$scratch"' EXIT

# Prints the paths that make up a shell and a C compiler.
compiler_files() {
  local programs libraries
  mapfile -t programs < <(type -P sh cp gcc as ld ar && gcc -print-prog-name=cc1)
  libraries=$(dirname "$(realpath "$(gcc -print-file-name=libc.a)")")
  printf '%s\n' "${programs[@]}" /usr/include
  printf '%s\n' "$libraries"/{*crt*.o,lib{c,c_nonshared,m,m-*,mvec,dl,rt,util,pthread}.a,lib{c,m,mvec,gcc_s}.so*}
  printf '%s\n' "$(dirname "$(gcc -print-libgcc-file-name)")"/{include,collect2,lto-wrapper,liblto*,libgcc*,*.o}
  ldd "${programs[@]}" "$sysroot"/bin/{cargo,rustc} | grep -oP '\s\K/\S+' | grep -vF "$sysroot"
}

sysroot=$(rustc --print sysroot)
container=$(buildah from scratch)
root=$(buildah mount "$container")
mkdir -p "$root"/{usr/{bin,lib,lib64},rust,cargo,tmp}
ln -s usr/bin usr/lib usr/lib64 "$root"
compiler_files | sed -E 's,^/(bin|lib|lib64)/,/usr/\1/,' | sort -u |
  xargs cp --recursive --dereference --parents --target-directory "$root"
ln -s gcc "$root/usr/bin/cc"
cp --archive "$sysroot"/{bin,lib} "$root/rust"
cargo vendor --quiet --locked --respect-source-config --versioned-dirs "$cache/vendor"
printf '[source.crates-io]\nreplace-with = "vendor"\n[source.vendor]\ndirectory = "/vendor"\n' >"$root/cargo/config.toml"
buildah config --env PATH=/rust/bin:/usr/bin --env CARGO_HOME=/cargo --env CARGO_NET_OFFLINE=true "$container"
buildah commit --quiet --rm "$container" localhost/builder >/dev/null

buildah build --pull-never --isolation chroot --build-arg BUILDER_IMAGE=localhost/builder \
  --volume "$cache/vendor:/vendor:ro" --volume "$cache/target:/build/target" --tag localhost/rolloutwatch:test .
rm -f "$archive"
buildah push --quiet localhost/rolloutwatch:test "docker-archive:$archive:localhost/rolloutwatch:test"
if [[ -n $binary ]]; then
  container=$(buildah from --pull-never localhost/rolloutwatch:test)
  root=$(buildah mount "$container")
  cp "$root/rolloutwatch" "$binary"
fi
