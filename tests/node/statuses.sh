#!/usr/bin/env bash
# Runs a pod and holds its statuses to statuses.txt. The real kubelet and the simulated one both must pass.
#
#   tests/node/statuses.sh NAMESPACE ready|unpullable|crashing|relapsing
set -euo pipefail
namespace=$1 pod=$2
here=$(dirname "$0")
declare -A images=(
  [ready]=localhost/app:1
  [unpullable]=127.0.0.1:1/app:unpullable
  [crashing]=localhost/app:exits-3
  [relapsing]=localhost/app:exits-3.after-5
)

declare -A listed=() awaited=()
while read -r pods need shape; do
  [[ $pods == "$pod" || $pods == any ]] || continue
  listed[$shape]=1
  if [[ $need == must ]]; then awaited[$shape]=1; fi
done <"$here/statuses.txt"
((${#awaited[@]}))

kubectl create --namespace "$namespace" -f - <<YAML
apiVersion: v1
kind: Pod
metadata: {name: $pod}
spec:
  containers: [{name: app, image: "${images[$pod]}", readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}}]
YAML
exec 3< <(exec timeout 4m kubectl get "pod/$pod" --namespace "$namespace" --watch -o "go-template-file=$here/status.tmpl")
watch=$!
trap 'kill "$watch" 2>/dev/null || true' EXIT

unlisted=0
while ((${#awaited[@]})) && read -r -u 3 shape; do
  if [[ -n ${listed[$shape]:-} ]]; then echo "listed:     $shape"; else echo "not listed: $shape" && unlisted=1; fi
  unset 'awaited[$shape]'
done
for shape in "${!awaited[@]}"; do echo "never seen: $shape"; done
((unlisted == 0 && ${#awaited[@]} == 0))
