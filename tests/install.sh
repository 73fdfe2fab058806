#!/usr/bin/env bash
# Installs from a packaged crate and from this repository's HEAD, and tries each result outside the checkout.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."

checkout=$PWD
kubectl=$(tests/tools.sh kubectl)/kubectl
head=$(git rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Shared with the checkout, so that dependencies are not compiled again.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR CARGO_INCREMENTAL=0

fail() {
  echo "tests/install.sh: $*" >&2
  exit 1
}

# The setting gives this build files of its own in the shared directory, apart from the checkout's.
install_into() {
  cargo install --locked --debug --config profile.dev.package.rolloutwatch.debug-assertions=false --root "$@"
}

# Takes the root of an installation, and the CRD that it must print.
try() {
  local bin=$1/bin crd=$2 program verdicts code
  "$bin/rolloutwatch" crd | diff -u "$crd" - || fail "$bin/rolloutwatch prints another CRD"
  for program in "$bin/rolloutwatch" as_plugin; do
    code=0
    verdicts=$(PATH=$bin:$PATH "$program" check -f objects.yaml | awk '{ printf "%s %s, ", $1, $2 }') || code=$?
    [[ "$verdicts$code" == 'stable Certificate/issued, failed Job/broken, 1' ]] ||
      fail "$program from $bin gave these verdicts and exit code: $verdicts$code"
  done
  [[ $(PATH=$bin:$PATH as_plugin --help) == *'Usage: kubectl rolloutwatch'* ]] || fail "the plugin's help is wrong"
  echo "$bin works"
}

as_plugin() {
  "$kubectl" rolloutwatch "$@"
}

cargo package --locked --allow-dirty --no-verify
version=$(cargo pkgid | sed 's/.*[#@]//')
git show "$head:crds/rolloutwatch.yaml" >"$work/crd-at-head.yaml"

cd "$work"
export KUBECONFIG=$work/no-kubeconfig
cat >objects.yaml <<'YAML'
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: issued, generation: 2}
status:
  conditions: [{type: Ready, status: "True", observedGeneration: 2}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: broken}
status:
  conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]
YAML

# A crate's files are dated long ago, which would let an earlier build pass for this one.
tar -xmf "$CARGO_TARGET_DIR/package/rolloutwatch-$version.crate"
install_into "$work/from-crate" --path "rolloutwatch-$version"
rm -r "rolloutwatch-$version"
try "$work/from-crate" "$checkout/crds/rolloutwatch.yaml"

install_into "$work/from-git" --git "file://$checkout" --rev "$head"
try "$work/from-git" crd-at-head.yaml
