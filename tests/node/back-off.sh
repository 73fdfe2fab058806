#!/usr/bin/env bash
# Checks that a container's second restart waits 10 seconds, and its third 20. The real kubelet and the simulated one
# both must pass. A restart may come later, because a kubelet acts only when it next syncs the pod.
#
#   tests/node/back-off.sh NAMESPACE
set -euo pipefail
kubectl=(kubectl --namespace "$1")
declare -A shortest=([2]=10 [3]=20)

"${kubectl[@]}" run backing-off --image localhost/app:exits-3.after-5
app='.status.containerStatuses[0]'
fields="{$app.restartCount} {$app.lastState.terminated.finishedAt} {$app.state.running.startedAt}"
exec 3< <(exec timeout 4m "${kubectl[@]}" get pod/backing-off --watch -o "jsonpath=$fields"'{"\n"}')
watch=$!
trap 'kill "$watch" 2>/dev/null || true' EXIT

while ((${#shortest[@]})) && read -r -u 3 restarts exited started; do
  [[ $started == *Z && -n ${shortest[$restarts]:-} ]] || continue
  pause=$(($(date --date "$started" +%s) - $(date --date "$exited" +%s)))
  echo "restart $restarts came after ${pause}s"
  ((pause >= ${shortest[$restarts]}))
  unset 'shortest[$restarts]'
done
((${#shortest[@]} == 0))
