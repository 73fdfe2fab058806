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
fields="{$app.restartCount},{$app.state.waiting.reason},{$app.state.running.startedAt}{$app.state.terminated.startedAt}"
fields+=",{$app.lastState.terminated.startedAt},{$app.lastState.terminated.finishedAt}"
exec 3< <(exec timeout 4m "${kubectl[@]}" get pod/backing-off --watch -o "jsonpath=$fields"'{"\n"}')
watch=$!
trap 'kill "$watch" 2>/dev/null || true' EXIT

# A kubelet need not report a short run while it lasts, so each time is taken from whichever status shows it.
declare -A started=() exited=()
while ((${#shortest[@]})) && IFS=, read -r -u 3 restarts reason start last_start last_exit; do
  if [[ $start ]]; then
    started[$restarts]=$start
    if [[ $last_exit ]]; then exited[$((restarts - 1))]=$last_exit; fi
  elif [[ $reason == CrashLoopBackOff && $last_exit && $last_exit != "${exited[$((restarts - 1))]:-}" ]]; then
    # While a container backs off, its last state is the run that has just ended.
    started[$restarts]=$last_start
    exited[$restarts]=$last_exit
  else
    continue
  fi
  previous_exit=${exited[$((restarts - 1))]:-}
  [[ $previous_exit && ${shortest[$restarts]:-} ]] || continue
  pause=$(($(date --date "${started[$restarts]}" +%s) - $(date --date "$previous_exit" +%s)))
  echo "restart $restarts came after ${pause}s"
  ((pause >= ${shortest[$restarts]}))
  unset 'shortest[$restarts]'
done
((${#shortest[@]} == 0))
