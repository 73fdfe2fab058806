#!/usr/bin/env bash
# Prints a directory that holds the programs the tests need.
#
#   tests/tools.sh [PROGRAM...]     default: all but kubelet, kube-scheduler and actionlint
#
# Each comes from KUBEBUILDER_ASSETS or PATH. Otherwise a pinned version is installed into the
# user's cache directory: with micromamba if there is one, else from its maker's downloads.
# KUBERNETES_VERSION and HELM_VERSION choose other versions, and win over anything installed.
set -euo pipefail
shopt -s inherit_errexit

kubernetes_version=${KUBERNETES_VERSION:-1.34.3}
kubernetes_version=${kubernetes_version#v}
helm_version=${HELM_VERSION:-4.2.0}
helm_version=${helm_version#v}
actionlint_version=1.7.12
etcd_conda_version=3.4.16
etcd_release_version=3.5.21 # 3.4 refuses to start on Arm
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rolloutwatch/tools

fail() {
  echo "tests/tools.sh: $*" >&2
  exit 1
}

# Prints the path of a copy that the user already has, if that copy may be used.
find_installed() {
  case $1 in
    kube*) [[ -z ${KUBERNETES_VERSION:-} ]] || return 0 ;;
    helm) [[ -z ${HELM_VERSION:-} ]] || return 0 ;;
  esac
  local found
  found=$(PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH type -P "$1") || return 0
  # A directory printed earlier may be on PATH: look through its link.
  if [[ $found == "$cache"/sets/* ]]; then found=$(readlink "$found"); fi
  realpath --no-symlinks "$found"
}

# download URL CHECKSUM_URL FILE
download() {
  local sums expected
  curl --fail --silent --show-error --location --retry 3 --output "$3" "$1"
  sums=$(curl --fail --silent --show-error --location --retry 3 "$2")
  expected=$(awk -v name="${1##*/}" 'NF == 1 || $2 == name { print $1 }' <<<"$sums")
  sha256sum --check --status <<<"$expected  $3" || fail "$1 does not match its checksum"
}

# install_release PROGRAM VERSION PREFIX
install_release() {
  local program=$1 version=$2 prefix=$3 arch url
  case $(uname -m) in
    x86_64) arch=amd64 ;;
    aarch64) arch=arm64 ;;
    *) fail "no download of $program for $(uname -m); put one on PATH" ;;
  esac
  mkdir -p "$prefix/bin"
  case $program in
    kube*)
      url=https://dl.k8s.io/release/v$version/bin/linux/$arch/$program
      download "$url" "$url.sha256" "$prefix/bin/$program"
      chmod +x "$prefix/bin/$program"
      return
      ;;
    actionlint)
      url=https://github.com/rhysd/actionlint/releases/download/v$version/actionlint_$version
      download "${url}_linux_$arch.tar.gz" "${url}_checksums.txt" "$prefix/archive"
      tar -xzf "$prefix/archive" -C "$prefix/bin" actionlint
      rm "$prefix/archive"
      return
      ;;
    helm)
      url=https://get.helm.sh/helm-v$version-linux-$arch.tar.gz
      download "$url" "$url.sha256sum" "$prefix/archive"
      ;;
    etcd)
      url=https://github.com/etcd-io/etcd/releases/download/v$version
      download "$url/etcd-v$version-linux-$arch.tar.gz" "$url/SHA256SUMS" "$prefix/archive"
      ;;
  esac
  tar -xzf "$prefix/archive" -C "$prefix/bin" --strip-components=1 --wildcards "*/$program"
  rm "$prefix/archive"
}

# Prints the path of the pinned version, installing it first if need be.
install_pinned() {
  local program=$1 package version prefix
  case $program in
    actionlint) package=actionlint version=$actionlint_version ;;
    etcd) package=etcd version=$etcd_conda_version ;;
    helm) package=kubernetes-helm version=$helm_version ;;
    kubectl) package=kubernetes-client version=$kubernetes_version ;;
    kubelet) package=kubernetes-node version=$kubernetes_version ;;
    *) package=kubernetes-server version=$kubernetes_version ;;
  esac
  if ! type -P micromamba >/dev/null; then
    package=""
    if [[ $program == etcd ]]; then version=$etcd_release_version; fi
  fi
  prefix=$cache/${package:-release-$program}-$version
  if [[ ! -e $prefix/complete ]]; then
    exec 9>"$prefix.lock"
    flock 9
    if [[ ! -e $prefix/complete ]]; then
      echo "Installing $program $version into $prefix" >&2
      rm -rf "$prefix"
      if [[ -n $package ]]; then
        micromamba create --quiet --yes --root-prefix "$cache/micromamba" --prefix "$prefix" \
          --override-channels -c conda-forge "$package=$version" >&2 ||
          fail "could not install $program $version; put it on PATH or in KUBEBUILDER_ASSETS"
      else
        install_release "$program" "$version" "$prefix" >&2
      fi
      [[ -x $prefix/bin/$program ]] || fail "$program is missing from $prefix/bin"
      touch "$prefix/complete"
    fi
  fi
  echo "$prefix/bin/$program"
}

(($#)) || set -- etcd kube-apiserver kube-controller-manager kubectl helm
mkdir -p "$cache/sets"
paths=()
for program; do
  case $program in
    etcd | kube-apiserver | kube-controller-manager | kube-scheduler | kubelet | kubectl | helm | actionlint) ;;
    *) fail "unknown program $program" ;;
  esac
  path=$(find_installed "$program")
  [[ -n $path ]] || path=$(install_pinned "$program")
  paths+=("$path")
done

# The directory is named after its contents and appears whole, so concurrent callers can share it.
directory=$cache/sets/$(printf '%s\n' "${paths[@]}" | sha256sum | cut -c1-16)
if [[ ! -d $directory ]]; then
  draft=$(mktemp -d "$directory.XXXXXX")
  ln -s "${paths[@]}" "$draft"
  mv -T "$draft" "$directory" 2>/dev/null || rm -r "$draft"
fi
echo "$directory"
