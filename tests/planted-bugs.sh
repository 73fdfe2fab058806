#!/usr/bin/env bash
# Shows that the seeded simulation catches bugs: plants each of these in a copy of the engine, and expects it to fail.
#
#   tests/planted-bugs.sh [--check]     --check builds nothing, and fails if a bug no longer fits the source
set -euo pipefail
cd "$(dirname "$0")/.."

# Each bug takes four entries: what it does, its file, the code that it replaces, and its own code.
bugs=(
  'a verdict needs no consistent read' run/decision.rs
  'self.trust.confirmed_at >= Some(moment)' 'true'
  'a consistent read ignores writes that the cache has missed' cache/consistent_read.rs
  'stream.position < snapshot.newest' 'false'
  'a cache that is older than the run is believed' cache/trust.rs
  '_ if listed_since =>' '_ if true =>'
  'an outage counts towards stableFor' run/state.rs
  'timers.settling = Settling::Interrupted;' ''
  'a replayed event is taken to be new' tracker/settling.rs
  '_ if may_lag =>' '_ if false =>'
  'a deadline waits for a pending list' run/decision.rs
  'if cause.is_transient() {' 'if cause.is_syncing() { return Decision::Undecided; } if cause.is_transient() {'
  'an undo that nobody saw is missed' tracker/revisions.rs
  'if is > was' 'if false'
  "a pod's event does not reach its owner" engine/subscriptions.rs
  'Self::Member(index, member) => Some((*index as usize, member)),' 'Self::Member(..) => None,'
  'a run that is done keeps its subscriptions' engine/active_run.rs
  'member_set.unsubscribe(subscriptions);' ''
  "a monitor's status runs ahead of its watches" recorder/recording.rs
  'baselines.set(&key.resource, *uid, earlier.clone());' ''
  'a monitor resumes from its status alone' recorder/recording.rs
  'baselines.set(&key.resource, baseline.uid, Some(entry));' ''
  "the newest watch is pruned before the monitor's status covers it" recorder/series.rs
  'if pruning.keeps_newest &&' 'if false &&'
)

fail() {
  echo "tests/planted-bugs.sh: $*" >&2
  exit 1
}

for ((i = 0; i < ${#bugs[@]}; i += 4)); do
  [[ $(grep -cF -- "${bugs[i + 2]}" "src/${bugs[i + 1]}") == 1 ]] ||
    fail "src/${bugs[i + 1]} must hold this on exactly one line: ${bugs[i + 2]}"
done
[[ ${1:-} != --check ]] || exit 0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r Cargo.toml Cargo.lock README.md src tests examples "$work"
# The directory is shared with the checkout, so that dependencies are not compiled again.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
cd "$work"

# The setting gives this build files of its own in the shared directory, apart from the checkout's.
cargo_test() {
  cargo test --locked --lib --config profile.dev.package.rolloutwatch.codegen-units=200 "$@" >log 2>&1
}

seeded_tests=(-- every_history_gets_its_verdict tests::monitors::)
cargo_test "${seeded_tests[@]}" || fail "the simulation fails with no bug planted: $(cat log)"
for ((i = 0; i < ${#bugs[@]}; i += 4)); do
  file=src/${bugs[i + 1]}
  original=$(<"$file")
  printf '%s\n' "${original/"${bugs[i + 2]}"/"${bugs[i + 3]}"}" >"$file"
  cargo_test --no-run || fail "this bug does not compile: ${bugs[i]}: $(cat log)"
  ! cargo_test "${seeded_tests[@]}" || fail "the simulation missed this bug: ${bugs[i]}"
  echo "Caught: ${bugs[i]}; $(grep -Eo -m 1 'these seeds failed: \[[^]]*\]|seed [0-9]+' log)"
  printf '%s\n' "$original" >"$file"
done
