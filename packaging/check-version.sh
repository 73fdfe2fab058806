#!/usr/bin/env bash
# Fails unless a tag, such as v1.2.3, names the version of the crate, of the chart and of the chart's image.
#
#   packaging/check-version.sh TAG
set -euo pipefail
tag=${1:?usage: packaging/check-version.sh TAG}
cd "$(dirname "$0")/.."

status=0
# compare FILE FIELD
compare() {
  local version
  version=$(awk -F '[ :="]+' -v field="$2" '$1 == field { print $2; exit }' "$1")
  if [[ $tag != "v$version" ]]; then
    echo "packaging/check-version.sh: $tag does not match the $2 in $1, which is $version" >&2
    status=1
  fi
}

compare Cargo.toml version
compare charts/rolloutwatch/Chart.yaml version
compare charts/rolloutwatch/Chart.yaml appVersion
exit "$status"
