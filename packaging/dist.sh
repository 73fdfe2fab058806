#!/usr/bin/env bash
# Writes the files of a release to target/dist, in place of whatever is there. It publishes nothing.
#
#   IMAGE_REPOSITORY=NAME  the image, without a tag, that the chart and install.yaml run
#   DOWNLOAD_URL=URL       where the files will be served from, for the krew manifest
#   STATIC_BINARY=FILE     skips the compile: a binary that packaging/static-binary.sh made
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."

fail() {
  echo "make dist: $*" >&2
  exit 1
}

# No image and no download is published, so both defaults are placeholders.
image_repository=${IMAGE_REPOSITORY:-rolloutwatch}
download_url=${DOWNLOAD_URL:-https://downloads.example.com/rolloutwatch}
[[ $image_repository =~ ^([a-z0-9.-]+:[0-9]+/)?[a-z0-9._-]+(/[a-z0-9._-]+)*$ ]] ||
  fail "IMAGE_REPOSITORY must be an image without a tag, such as registry.example.com/rolloutwatch"
[[ $download_url =~ ^https?://[^[:space:]\']+$ ]] || fail "DOWNLOAD_URL must be an http or https URL"

case $(uname -sm) in
  'Linux x86_64') arch=amd64 ;;
  'Linux aarch64') arch=arm64 ;;
  *) fail "a release is built on Linux, for amd64 or arm64, and this is $(uname -sm)" ;;
esac
archive=rolloutwatch-linux-$arch.tar.gz
dist=${CARGO_TARGET_DIR:-target}/dist
tools=$(tests/tools.sh helm kubectl)

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
contents=$work/archive
draft=$work/dist
mkdir -p "$contents/completions" "$draft"

write_archive() {
  cp LICENSE "$contents"
  "$contents/rolloutwatch" completions bash >"$contents/completions/rolloutwatch.bash"
  "$contents/rolloutwatch" completions fish >"$contents/completions/rolloutwatch.fish"
  "$contents/rolloutwatch" completions zsh >"$contents/completions/_rolloutwatch"
  # krew refuses an archive that holds a link, so the plugin's name is left to whoever installs it.
  tar --create --gzip --file "$draft/$archive" --owner=0 --group=0 --numeric-owner --mode=a+rX \
    --directory "$contents" rolloutwatch LICENSE completions
}

write_chart() {
  cp -r charts/rolloutwatch "$work/chart"
  sed -i "s|^  repository: rolloutwatch\$|  repository: $image_repository|" "$work/chart/values.yaml"
  "$tools/helm" package "$work/chart" --destination "$draft" >/dev/null
}

write_install_manifest() {
  cp -r deploy "$work/deploy"
  cat >"$work/kustomization.yaml" <<YAML
resources: [deploy]
images:
  - name: rolloutwatch
    newName: $image_repository
# Kustomize's own order would put the admission policies after the roles that let users create watches.
sortOptions: {order: fifo}
YAML
  cat >"$draft/install.yaml" <<YAML
# RolloutWatch $version. Install it with: kubectl apply --server-side -f install.yaml
#
# It runs the image $image_repository:$version, which is not among the files of a release.
# If your cluster cannot pull that, build the project's Dockerfile, push the result, and name it in the Deployment.
YAML
  "$tools/kubectl" kustomize "$work" >>"$draft/install.yaml"
}

# krew expects a manifest to be named after its plugin.
write_krew_manifest() {
  local sha256
  sha256=$(sha256sum "$draft/$archive" | cut -d ' ' -f 1)
  cat >"$draft/rolloutwatch.yaml" <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: rolloutwatch
spec:
  version: v$version
  shortDescription: Tell whether your rollout finished or failed
  description: |
    Records workloads before your change, runs kubectl, Helm or a script, and
    follows the rollout that this causes. It fails early, with the cause, and
    needs nothing installed in the cluster.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: $arch}
      uri: '${download_url%/}/$archive'
      sha256: '$sha256'
      bin: rolloutwatch
YAML
}

if [[ -n ${STATIC_BINARY:-} ]]; then
  install "$STATIC_BINARY" "$contents/rolloutwatch"
else
  packaging/static-binary.sh "$contents/rolloutwatch"
fi
version=$("$contents/rolloutwatch" --version | cut -d ' ' -f 2)
packaging/check-version.sh "v$version" || fail "the binary, the crate and the chart must have one version"

write_archive
write_chart
write_install_manifest
write_krew_manifest
(cd "$draft" && sha256sum -- *) >"$work/checksums.txt"
mv "$work/checksums.txt" "$draft"

rm -rf "$dist"
mkdir -p "$(dirname "$dist")"
mv "$draft" "$dist"
printf '%s\n' "$dist"/*
