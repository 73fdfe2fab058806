# shellcheck shell=bash
# Starts a one-node cluster. Sourced by checks.sh, inside the namespaces, in the scratch directory.

# There is no kube-proxy, so the apiserver listens on the address of the `kubernetes` Service.
apiserver=10.96.0.1
node=10.88.0.1

# Repeats a command until it succeeds.
eventually() {
  local output deadline=$((SECONDS + 180))
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || { echo "never succeeded: $*: $output" && return 1; }
    sleep 0.2
  done
}

# serve PROGRAM [ARGUMENT...]
serve() {
  "$@" &>"logs/$1.log" &
}

isolate() {
  local directory setting
  ip link set lo up
  ip address add "$apiserver/32" dev lo
  ip link add pods type bridge
  ip address add "$node/24" dev pods
  ip link set pods up
  # The kubelet, containerd and runc each have paths here that no option moves.
  for directory in /run /var/lib /var/log; do
    mkdir -p "host$directory"
    mount --bind "host$directory" "$directory"
  done
  # The kubelet would set these for the whole machine. It gets copies.
  for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    [[ -e /proc/sys/$setting ]] || continue
    cat "/proc/sys/$setting" >"host/${setting##*/}"
    mount --bind "host/${setting##*/}" "/proc/sys/$setting"
  done
}

start_control_plane() {
  local token
  token=$(</proc/sys/kernel/random/uuid)
  echo "$token,admin,admin,system:masters" >tokens.csv
  cat >"$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://$apiserver", certificate-authority: "$PWD/apiserver.crt"}}]
users: [{name: test, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
YAML
  chmod 600 "$KUBECONFIG"
  serve etcd --unsafe-no-fsync --data-dir=etcd \
    --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379
  serve kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=. \
    --bind-address="$apiserver" --advertise-address="$apiserver" --secure-port=443 \
    --service-cluster-ip-range=10.96.0.0/16 --endpoint-reconciler-type=none \
    --token-auth-file=tokens.csv --authorization-mode=RBAC --kubelet-preferred-address-types=InternalIP \
    --service-account-key-file=apiserver.key --service-account-signing-key-file=apiserver.key \
    --service-account-issuer=https://kubernetes.default.svc
  eventually kubectl get --raw /readyz
  serve kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --service-account-private-key-file=apiserver.key --root-ca-file=apiserver.crt \
    --flex-volume-plugin-dir=volume-plugins --kube-api-qps=200
  serve kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
}

start_containerd() {
  mkdir cni
  cat >cni/pods.conflist <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "${node%.*}.0/24", "routes": [{"dst": "$apiserver/32"}]}
}]}
JSON
  cat >containerd.toml <<TOML
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "$PWD/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/app:pause"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true
containerd.snapshotter = "native"
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$PWD/cni" }
TOML
  serve containerd --config containerd.toml
  eventually ctr version
}

load_image() {
  ctr --namespace k8s.io images import --snapshotter native "$1"
}

# Tags mean what they do to the simulated kubelet. A held pod turns ready once /released exists.
load_app_images() {
  local container root tag script serve="trap 'exit 143' TERM; httpd -f & wait"
  local buildah=(buildah --storage-driver vfs)
  container=$("${buildah[@]}" from scratch)
  root=$("${buildah[@]}" mount "$container")
  install -D "$(type -P busybox)" "$root/bin/busybox"
  for script in sh httpd sleep touch cp; do ln -s busybox "$root/bin/$script"; done
  while read -r tag script; do
    "${buildah[@]}" config --env PATH=/bin --entrypoint "[\"/bin/sh\", \"-c\", \"$script\"]" "$container"
    "${buildah[@]}" commit --quiet "$container" "docker-archive:app-$tag.tar:localhost/app:$tag"
    load_image "app-$tag.tar"
  done <<TAGS
pause trap exit TERM; sleep 86400 & wait
1 $serve
2 $serve
held until [ -e /released ]; do sleep 0.2; done; $serve
exits-3 echo opening the ledger; echo the ledger is 42 pages short >&2; exit 3
exits-3.after-5 httpd; sleep 5; exit 3
overflows cp /bin/busybox /scratch/a; cp /bin/busybox /scratch/b; $serve
TAGS
}

start_kubelet() {
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
clusterDNS: ["$node"]
volumePluginDir: $PWD/volume-plugins
imageGCHighThresholdPercent: 100
volumeStatsAggPeriod: 5s
evictionHard: {memory.available: 1Mi}
YAML
  serve kubelet --config=kubelet.yaml --kubeconfig="$KUBECONFIG" --hostname-override=node --node-ip="$node"
  eventually kubectl get node/node serviceaccount/default
  kubectl wait node/node --for=condition=Ready --timeout=3m
}

# Serves the name chat.test to the pods, and under it a webhook that adds each body to the file chat/messages.
start_chat() {
  mkdir -p chat/cgi-bin
  cat >chat/cgi-bin/hook <<SCRIPT
#!/bin/sh
head -c "\$CONTENT_LENGTH" >>"$PWD/chat/messages"
printf 'Content-Type: text/plain\r\n\r\nok'
SCRIPT
  chmod +x chat/cgi-bin/hook
  serve dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts --local=/test/ --host-record="chat.test,$node"
  serve busybox httpd -f -p "$node:8000" -h chat
}

start_cluster() {
  isolate
  start_containerd
  start_control_plane
  load_app_images
  load_image rolloutwatch.tar
  start_kubelet
}
