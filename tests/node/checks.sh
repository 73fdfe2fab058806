#!/usr/bin/env bash
# The checks of `make test-node`. run.sh starts this as the first process of new namespaces.
set -uo pipefail
shopt -s inherit_errexit
(($$ == 1)) || { echo "Run make test-node instead." >&2 && exit 2; }
here=$(realpath "$(dirname "$0")")
cd "$1" || exit

# shellcheck source=tests/node/cluster.sh
source "$here/cluster.sh"
# shellcheck source=tests/node/scenarios.sh
source "$here/scenarios.sh"

# check FUNCTION: fails at the function's first failing command. Never call it as a condition,
# where bash would ignore `set -e`.
check() {
  (set -ex && "$1") &>"logs/$1.check"
  local status=$?
  if ((status == 0)); then
    echo "ok    ${1//_/ } [${SECONDS}s]" | tee -a results
  else
    echo "FAIL  ${1//_/ } [${SECONDS}s]" | tee -a results
    tail -n 40 "logs/$1.check" | sed 's/^/      /'
  fi
}

check_together() {
  local name checks=()
  for name; do
    check "$name" &
    checks+=($!)
  done
  wait "${checks[@]}"
}

summarize() {
  local failed
  failed=$(grep -c ^FAIL results)
  if ((failed)); then
    kubectl get pods,rolloutwatches --all-namespaces --request-timeout=10s
    tail -n 5 logs/*.log
  fi
  echo "$(grep -c ^ok results) passed, $failed failed"
  exit $((failed > 0))
}

# The checks after this one would only wait in vain.
require() {
  check "$1"
  if tail -n 1 results | grep -q ^FAIL; then summarize; fi
}

export KUBECONFIG=$PWD/kubeconfig
check the_image_is_one_small_static_file_run_as_non_root
echo "      the image is $(stat --format=%s rolloutwatch.tar) bytes, uncompressed"
require the_node_starts
require the_chart_installs_under_the_restricted_profile
check_together a_good_rollout_succeeds an_unpullable_image_fails a_crashing_container_fails \
  a_missing_secret_volume_fails a_failing_liveness_probe_fails run_prints_the_log_of_a_crashing_container \
  a_good_release_passes_and_bad_ones_fail pods_have_the_listed_statuses the_back_off_doubles
check a_run_survives_the_deletion_of_the_leader
check a_run_survives_an_upgrade_of_the_chart
check a_failed_rollout_reaches_the_chat
check uninstalling_leaves_the_crd_and_the_watches
summarize
