#!/usr/bin/env bash
# Runs the pods of pods.yaml, and holds their statuses and warning Events to statuses.txt. The real kubelet and the
# simulated one both must pass.
#
#   tests/node/statuses.sh NAMESPACE
set -euo pipefail
kubectl=(kubectl --namespace "$1")
here=$(dirname "$0")

declare -A listed=() awaited=()
while read -r pod need shape; do
  [[ $need == must || $need == may ]] || continue
  listed["$pod $shape"]=1
  if [[ $need == must ]]; then awaited["$pod $shape"]=1; fi
done <"$here/statuses.txt"
((${#awaited[@]}))

watches=()
trap 'kill "${watches[@]}" 2>/dev/null || true; rm -f "$shapes"' EXIT
shapes=$(mktemp --dry-run)
mkfifo "$shapes"
# kubectl writes a line in pieces, and both watches share the pipe, so grep passes on only whole lines.
watch() {
  timeout 4m "${kubectl[@]}" get --watch "$@" > >(grep --line-buffered '' >"$shapes") &
  watches+=($!)
}
watch pods --selector test.rolloutwatch.io/listed -o "go-template-file=$here/status.tmpl"
watch events --field-selector type=Warning -o "go-template-file=$here/warning.tmpl"
exec 3<"$shapes"
# To validate a List, kubectl fetches the whole OpenAPI v2 document, which a busy apiserver does not build in time.
"${kubectl[@]}" create --validate=false -f "$here/pods.yaml"

unlisted=0
while ((${#awaited[@]})) && read -r -u 3 pod shape; do
  if [[ $shape == Warning* ]]; then
    for line in "${!awaited[@]}"; do
      if [[ "$pod $shape" == "$line"* ]]; then echo "listed:     $line" && unset 'awaited[$line]'; fi
    done
  elif [[ -n ${listed["$pod $shape"]:-}${listed["any $shape"]:-} ]]; then
    line="$pod $shape"
    echo "listed:     $line" && unset 'awaited[$line]'
  else
    echo "not listed: $pod $shape" && unlisted=1
  fi
done
for line in "${!awaited[@]}"; do echo "never seen: $line"; done
((unlisted == 0 && ${#awaited[@]} == 0))
