#!/usr/bin/env bash
# Builds the image, and tests it and the chart on a real kubelet and containerd. Needs root.
#
#   IMAGE_ARCHIVE=FILE   skips the build: a docker-archive of localhost/rolloutwatch:test
#   NODE_LOGS=DIRECTORY  keeps the servers' logs there
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
  echo "make test-node: $*" >&2
  exit 1
}

((EUID == 0)) || fail "a kubelet needs root; try: sudo --preserve-env env \"PATH=\$PATH\" make test-node"
packages='buildah busybox-static containerd containernetworking-plugins dnsmasq-base iproute2 iptables jq procps runc'
for program in buildah busybox containerd ctr dnsmasq ip iptables jq pgrep runc /usr/lib/cni/bridge; do
  type -P "$program" >/dev/null || fail "$program is missing; on Debian: apt-get install $packages"
done
if ldd "$(type -P busybox)" &>/dev/null; then fail "busybox must be static; on Debian: apt-get install busybox-static"; fi
tools=$(tests/tools.sh etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl helm)

# Cgroups are the one thing that outlives the namespaces. Those of other containerds stay.
remove_cgroups() {
  local cgroup parent deadline=$((SECONDS + 30))
  for parent in /sys/fs/cgroup/{,*/}k8s.io; do
    for cgroup in "$parent"/*/; do
      grep -qsF "$(basename "$cgroup")" "$work/logs/containerd.log" || continue
      while [[ -d $cgroup ]] && ! rmdir "$cgroup" 2>/dev/null; do
        ((SECONDS < deadline)) || fail "could not remove $cgroup"
        sleep 0.1
      done
    done
    rmdir "$parent" 2>/dev/null || true
  done
}

clean_up() {
  trap '' INT TERM
  if [[ -n $namespaces && -n $(jobs -pr) ]]; then
    # Ending the first process, rather than unshare, lets `wait` return only when all are gone.
    kill -KILL "$(pgrep --parent "$namespaces" || echo "$namespaces")" 2>/dev/null || true
    wait "$namespaces" 2>/dev/null || true
  fi
  remove_cgroups
  if [[ -n ${NODE_LOGS:-} ]]; then mkdir -p "$NODE_LOGS" && cp -r "$work/logs/." "$NODE_LOGS"; fi
  rm -rf "$work"
}

work=$(mktemp -d -t rolloutwatch-node.XXXXXX)
namespaces=""
mkdir "$work/logs"
trap clean_up EXIT
trap 'exit 130' INT TERM

if [[ -n ${IMAGE_ARCHIVE:-} ]]; then
  cp "$IMAGE_ARCHIVE" "$work/rolloutwatch.tar"
else
  tests/node/image.sh "$work/rolloutwatch.tar"
fi

# When the first process of these namespaces ends, so do all their processes, mounts and interfaces.
setpriv --pdeathsig KILL unshare --net --mount --pid --mount-proc --kill-child \
  env --ignore-environment PATH="$tools:$PATH" HOME="$work" tests/node/checks.sh "$work" &
namespaces=$!
wait "$namespaces"
