# shellcheck shell=bash
# What `make test-node` checks. Sourced by checks.sh; each function stops at its first failing command.

: "${here:?}"
wait_timeout=--timeout=3m
system=--namespace=rolloutwatch-system
chart=(rolloutwatch "$here/../../charts/rolloutwatch" "$system" --wait "$wait_timeout"
  --set image.repository=localhost/rolloutwatch --set image.tag=test)
# In the network namespace, where nothing listens.
unpullable=127.0.0.1:1/app:unpullable

# deploy NAME REPLICAS
deploy() {
  kubectl create -f - <<YAML
apiVersion: apps/v1
kind: Deployment
metadata: {name: $1}
spec:
  replicas: $2
  selector: {matchLabels: {app: $1}}
  template:
    metadata: {labels: {app: $1}}
    spec:
      containers: [{name: app, image: "localhost/app:1", readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}}]
YAML
  kubectl rollout status "deployment/$1" "$wait_timeout"
}

# roll_out NAME REPLICAS IMAGE: makes a Deployment and a watch, and changes the image once the watch is armed.
roll_out() {
  deploy "$1" "$2"
  kubectl create -f - <<YAML
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutWatch
metadata: {name: $1}
spec:
  target: {apiVersion: apps/v1, kind: Deployment, name: $1}
  failureGracePeriod: 5s
YAML
  kubectl wait "rw/$1" --for=condition=StableBeforeStarting "$wait_timeout"
  kubectl set image "deployment/$1" "app=$3"
  kubectl wait "rw/$1" --for=condition=Started "$wait_timeout"
}

# done_field NAME FIELD
done_field() {
  kubectl get "rw/$1" -o "jsonpath={.status.conditions[?(@.type=='Done')].$2}"
}

# ends NAME REASON ERROR [FACT...]: the facts must be in the message.
ends() {
  local fact
  kubectl wait "rw/$1" --for=condition=Done "$wait_timeout"
  [[ $(done_field "$1" reason) == "$2" ]]
  kubectl wait "rw/$1" --for="condition=Error=$3" --timeout=0
  for fact in "${@:4}"; do [[ $(done_field "$1" message) == *"$fact"* ]]; done
}

# Lets the held pod of a rollout turn ready, and expects that, and nothing earlier, to end the run.
release_and_succeed() {
  local pod
  [[ $(done_field "$1" status) == False ]]
  pod=$(kubectl get pods -l "app=$1" -o json |
    jq -er '.items[] | select(.spec.containers[0].image == "localhost/app:held").metadata.name')
  eventually kubectl exec "$pod" -- touch /released
  ends "$1" RolledOut False
}

# Prints the name of the pod that holds the Lease.
leader() {
  kubectl get lease/rolloutwatch "$system" -o json | jq -er '.spec.holderIdentity // "" | split("_")[0] // empty'
}

leader_is_none_of() {
  local pod
  pod=$(leader) && [[ " $* " != *" $pod "* ]]
}

controller_pods() {
  kubectl get pods "$system" -o 'jsonpath={.items[*].metadata.name}'
}

the_image_is_one_small_static_file_run_as_non_root() {
  local config layer
  mkdir image files
  tar -xf rolloutwatch.tar -C image
  for layer in $(jq -r '.[0].Layers[]' image/manifest.json); do tar -xf "image/$layer" -C files; done
  [[ $(find files -mindepth 1) == files/rolloutwatch ]]
  # With no library in reach, only a static program runs.
  chroot --userspec=65532:65532 files /rolloutwatch --version
  config=image/$(jq -r '.[0].Config' image/manifest.json)
  jq -e '.config.Entrypoint == ["/rolloutwatch"] and (.config.User | test("^[1-9][0-9]*(:[1-9][0-9]*)?$"))' "$config"
  (($(stat --format=%s rolloutwatch.tar) <= 20000000))
}

the_node_starts() {
  start_cluster
  [[ -z $(ip route show default) ]]
}

the_chart_installs_under_the_restricted_profile() {
  kubectl create namespace rolloutwatch-system
  kubectl label namespace rolloutwatch-system pod-security.kubernetes.io/enforce=restricted
  helm install "${chart[@]}"
  kubectl wait deployment/rolloutwatch "$system" --for='jsonpath={.status.readyReplicas}=2' "$wait_timeout"
  eventually leader
}

a_good_rollout_succeeds() {
  roll_out good 2 localhost/app:2
  ends good RolledOut False
  kubectl get deployment/good -o json | jq -e '.status | [.replicas, .updatedReplicas, .readyReplicas] == [2, 2, 2]'
}

an_unpullable_image_fails() {
  roll_out unpullable 1 "$unpullable"
  ends unpullable PodFailed True "$unpullable" "connection refused"
}

a_crashing_container_fails() {
  roll_out crashing 1 localhost/app:exits-3
  ends crashing PodFailed True "Deployment/crashing is crashing: container app exits with code 3"
}

# fails_naming NAME PATCH FACT...: `run` must fail once the container is so patched, and must name the facts.
fails_naming() {
  local fact output status=0
  deploy "$1" 1
  output=$(files/rolloutwatch run "deploy/$1" --failure-grace-period 3s "$wait_timeout" -- \
    kubectl patch "deploy/$1" --patch "spec: {template: {spec: {$2}}}" 2>&1) || status=$?
  [[ $status == 1 ]]
  for fact in "${@:3}"; do [[ $(grep PodFailed <<<"$output") == *"$fact"* ]]; done
}

a_missing_secret_volume_fails() {
  fails_naming unmounted 'volumes: [{name: v, secret: {secretName: unmade}}],
    containers: [{name: app, volumeMounts: [{name: v, mountPath: /v}]}]' FailedMount '"unmade" not found'
}

a_failing_liveness_probe_fails() {
  fails_naming unhealthy 'containers: [{name: app, livenessProbe: {tcpSocket: {port: 81}, periodSeconds: 2}}]' \
    "container app killed by the kubelet: Liveness probe failed"
}

run_prints_the_log_of_a_crashing_container() {
  local output status=0
  deploy logged 1
  output=$(files/rolloutwatch run deploy/logged --failure-grace-period 5s "$wait_timeout" -- \
    kubectl set image deploy/logged app=localhost/app:exits-3 2>&1) || status=$?
  [[ $status == 1 && $output == *"opening the ledger"* && $output == *"the ledger is 42 pages short"* ]]
}

# shop_chart API_IMAGE HOOK_CONTAINER: writes a chart of two Deployments, a Service and a hook that Helm deletes at once.
shop_chart() {
  local name image
  mkdir -p shop/templates
  echo '{"apiVersion": "v2", "name": "shop", "version": "1.0.0"}' >shop/Chart.yaml
  for image in web=localhost/app:1 "api=$1"; do
    name=${image%%=*}
    kubectl create deployment "$name" "--image=${image#*=}" --dry-run=client -o yaml >"shop/templates/$name.yaml"
  done
  kubectl create service clusterip web --tcp=80 --dry-run=client -o yaml >shop/templates/service.yaml
  cat >shop/templates/hook.yaml <<YAML
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: "hook-succeeded,hook-failed"}
spec:
  backoffLimit: 0
  template:
    spec: {restartPolicy: Never, containers: [{name: app, $2}]}
YAML
}

# release_ends CODE FACT...: releases that chart, and expects the exit code and the facts.
release_ends() {
  local fact output status=0
  output=$(files/rolloutwatch release --failure-grace-period 5s "$wait_timeout" -- \
    helm upgrade --install shop ./shop --namespace shop --create-namespace 2>&1) || status=$?
  [[ $status == "$1" ]]
  for fact in "${@:2}"; do [[ $output == *"$fact"* ]]; done
}

a_good_release_passes_and_bad_ones_fail() {
  local good_hook='image: "localhost/app:1", command: [/bin/busybox, "true"]'
  shop_chart localhost/app:1 "$good_hook"
  release_ends 0 "RolledOut: 4 members are stable: 4 added"
  shop_chart localhost/app:2 'image: "localhost/app:exits-3"'
  release_ends 4 "FAILED     Job/migrate" "the ledger is 42 pages short"
  shop_chart localhost/app:exits-3 "$good_hook"
  release_ends 1 "PodFailed: Deployment/api" "app:1 -> app:exits-3" "the ledger is 42 pages short"
}

# Both kubelets are held to these two scripts.
pods_have_the_listed_statuses() {
  "$here/statuses.sh" default
}

the_back_off_doubles() {
  "$here/back-off.sh" default
}

a_run_survives_the_deletion_of_the_leader() {
  local deleted
  roll_out failover 1 localhost/app:held
  deleted=$(leader)
  kubectl delete pod "$deleted" "$system" "$wait_timeout"
  eventually leader_is_none_of "$deleted"
  release_and_succeed failover
}

a_run_survives_an_upgrade_of_the_chart() {
  local old
  kubectl rollout status deployment/rolloutwatch "$system" "$wait_timeout"
  roll_out upgrade 1 localhost/app:held
  read -ra old <<<"$(controller_pods)"
  helm upgrade "${chart[@]}" --set podAnnotations.upgraded=once
  kubectl wait pod "${old[@]}" "$system" --for=delete "$wait_timeout"
  eventually leader_is_none_of "${old[@]}"
  release_and_succeed upgrade
}

# These are the steps of docs/guides/history-and-chat.md. They need a mounted Secret, and a static binary that can look a name up.
a_failed_rollout_reaches_the_chat() {
  local old
  start_chat
  kubectl create secret generic chat "$system" --from-literal=url=http://chat.test:8000/cgi-bin/hook
  echo 'sinks: [{name: team-chat, type: Slack, urlFile: /secrets/chat/url, namespaces: [team]}]' >sinks.yaml
  read -ra old <<<"$(controller_pods)"
  helm upgrade "${chart[@]}" --reuse-values --values sinks.yaml
  # Helm does not wait for the old pods to go, and one that still leads knows no sinks.
  kubectl wait pod "${old[@]}" "$system" --for=delete "$wait_timeout"
  kubectl create namespace team
  kubectl create --namespace=team -f - <<YAML
apiVersion: rolloutwatch.io/v1alpha1
kind: RolloutMonitor
metadata: {name: all}
spec:
  notify: {onFailure: [team-chat]}
  watch: {failureGracePeriod: 5s}
YAML
  kubectl wait --namespace=team rolloutmonitor/all --for=condition=Ready "$wait_timeout"
  kubectl create --namespace=team deployment trial "--image=$unpullable"
  eventually grep -q 'Deployment/trial in team failed.*connection refused.*kubectl-create' chat/messages
}

uninstalling_leaves_the_crd_and_the_watches() {
  local pods watches
  watches=$(kubectl get rw -o 'jsonpath={.items[*].metadata.uid}')
  read -ra pods <<<"$(controller_pods)"
  helm uninstall rolloutwatch "$system" --wait "$wait_timeout"
  kubectl wait pod "${pods[@]}" "$system" --for=delete "$wait_timeout"
  kubectl get crd/{rolloutwatches,rolloutrules,releasewatches,rolloutmonitors}.rolloutwatch.io -o json |
    jq -e 'all(.items[]; .metadata.deletionTimestamp == null)'
  [[ -n $watches && $(kubectl get rw -o 'jsonpath={.items[*].metadata.uid}') == "$watches" ]]
  ends good RolledOut False
}
