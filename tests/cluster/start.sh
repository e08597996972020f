#!/bin/bash
# For scripts/cluster, as the first process of its namespaces: starts the cluster, and runs the
# arguments. In $CLUSTER_STATE they find:
#
#   member.kubeconfig    a user with only the role of packaging/kubernetes/mayfly.yaml
#   stranger.kubeconfig  one with no rights
#   volume/              the files of the claim `checkpoints`, which both nodes see
#   audit.log            each request to the API server
#   node1.pid, node2.pid the kubelets'
#
# Pods reach this namespace at 192.0.2.1.
set -euo pipefail
[[ $$ == 1 ]] || { echo "run this through scripts/cluster" >&2 && exit 2; }
packaging=$(realpath "$(dirname "$0")/../../packaging/kubernetes")
state=$CLUSTER_STATE
address=192.0.2.1
export KUBECONFIG=$state/admin.kubeconfig
mkdir "$state/logs"

await() {
  local deadline=$((SECONDS + 180)) said
  until said=$("$@" 2>&1); do
    if ((SECONDS > deadline)); then
      echo "cluster: this never succeeded: $*: $said" >&2
      tail -n 10 "$state"/logs/* >&2
      exit 1
    fi
    sleep 0.5
  done
}

cover() {
  echo "$2" >"$state/cover-${1##*/}"
  mount --bind "$state/cover-${1##*/}" "$1"
}

# A kubelet would change the machine's settings, so it is shown files that already say what it wants.
shield_the_machine() {
  local controllers folder
  umount --recursive /sys
  mount -t sysfs none /sys
  mount -t tmpfs -o mode=755 none /sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    folder=/sys/fs/cgroup/${controllers#name=}
    case $controllers in
      "") mount --mkdir -t cgroup2 none "$folder/unified" ;;
      name=*) mount --mkdir -t cgroup -o "none,$controllers" none "$folder" ;;
      *) mount --mkdir -t cgroup -o "$controllers" none "$folder" ;;
    esac
  done </proc/self/cgroup
  for folder in /proc/sys/{fs,kernel,vm}; do mount --bind -o ro "$folder" "$folder"; done
  cover /proc/sys/kernel/panic 10
  cover /proc/sys/kernel/panic_on_oops 1
  cover /proc/sys/vm/overcommit_memory 1
  cover /etc/hosts "127.0.0.1 localhost"
  cover /etc/resolv.conf ""
  mount -t tmpfs none /run
  mount -t tmpfs none /dev/shm
  # While one /proc is uncovered, a workbench outside the pods can still have its own.
  mount --mkdir -t proc none /run/whole-proc
}

add_user() {
  local name=$1 group=$2 token
  token=$(openssl rand -hex 16)
  echo "$token,$name,$name,$group" >>"$state/tokens.csv"
  cat >"$state/$name.kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: $name, namespace: mayfly}}]
users: [{name: $name, user: {token: "$token"}}]
clusters:
  - name: test
    cluster: {server: "https://$address:6443", certificate-authority: $state/server.pem}
YAML
}

start_control_plane() {
  cd "$state"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
    -addext "subjectAltName=IP:$address" -keyout server.key -out server.pem 2>/dev/null
  openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
  echo '{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
         "rules": [{"level": "Metadata"}]}' >audit.json
  etcd --data-dir /dev/shm/etcd >logs/etcd 2>&1 &
  kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
    --cert-dir certificates --tls-cert-file server.pem --tls-private-key-file server.key \
    --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-issuer https://test --service-account-key-file accounts.key \
    --service-account-signing-key-file accounts.key --service-cluster-ip-range 198.51.100.0/24 \
    --kubelet-preferred-address-types InternalIP \
    --audit-policy-file audit.json --audit-log-path audit.log >logs/apiserver 2>&1 &
  await kubectl get --raw /readyz
  kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    >logs/scheduler 2>&1 &
  kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --root-ca-file server.pem --service-account-private-key-file accounts.key \
    --flex-volume-plugin-dir flex >logs/controllers 2>&1 &
}

# In the node's own network, mount and UTS namespaces.
be_node() {
  local name=node$1 folder=$state/node$1 place
  hostname "$name"
  for place in /run /var/lib /var/log; do
    mkdir -p "$folder$place"
    mount --bind "$folder$place" "$place"
  done
  mount --make-rshared /
  install -D "$packaging/seccomp.json" /var/lib/kubelet/seccomp/mayfly.json
  mkdir "$folder/cni"
  cat >"$folder/cni/pods.conflist" <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isDefaultGateway": true,
 "ipam": {"type": "host-local", "subnet": "203.0.113.$(($1 * 64))/26"}}]}
JSON
  cat >"$folder/containerd.toml" <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$folder/cni" }
TOML
  cat >"$folder/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupRoot: /$name
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
makeIPTablesUtilChains: false
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
resolvConf: ""
volumePluginDir: $folder/volume-plugins
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
YAML
  containerd --config "$folder/containerd.toml" >"$state/logs/containerd$1" 2>&1 &
  await ctr --namespace k8s.io images import "$CLUSTER_IMAGE"
  ctr --namespace k8s.io images tag "localhost/mayfly:$(mayfly --version | cut -d ' ' -f 2)" \
    localhost/pause:1 >/dev/null
  await kubectl get --raw /readyz
  echo "$BASHPID" >"$state/$name.pid"
  exec kubelet --config "$folder/kubelet.yaml" --kubeconfig "$KUBECONFIG" \
    --node-ip "192.0.2.1$1" >"$state/logs/kubelet$1" 2>&1
}

start_node() {
  local name=node$1 hierarchy file
  for hierarchy in /sys/fs/cgroup/*; do mkdir "$hierarchy/$name"; done
  for file in cpuset.cpus cpuset.mems; do
    cat "/sys/fs/cgroup/cpuset/$file" >"/sys/fs/cgroup/cpuset/$name/$file"
  done
  ip netns add "$name"
  ip link add "$name" master nodes up type veth peer name eth0 netns "$name"
  ip -netns "$name" -batch - <<IP
link set lo up
link set eth0 up
address add 192.0.2.1$1/24 dev eth0
IP
  ip route add "203.0.113.$(($1 * 64))/26" via "192.0.2.1$1"
  nsenter "--net=/run/netns/$name" unshare --mount --uts bash -euc "be_node $1" &
}

prepare_namespace() {
  install -d -m 777 "$state/volume"
  kubectl apply -f "$packaging/mayfly.yaml" -f - >/dev/null <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: checkpoints}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], hostPath: {path: $state/volume}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: checkpoints, namespace: mayfly}
spec: {resources: {requests: {storage: 1Gi}}, accessModes: [ReadWriteMany], volumeName: checkpoints}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: plain}
handler: runc
YAML
  await kubectl get serviceaccount default
  await kubectl wait --timeout 1s '--for=jsonpath={.status.phase}=Bound' pvc/checkpoints
  await kubectl wait --timeout 1s '--for=jsonpath={.status.hard.pods}' quota/mayfly
}

nodes_are_ready() {
  kubectl wait --timeout 1s --for condition=Ready node/node1 node/node2 &&
    [[ -z $(kubectl get nodes --output 'jsonpath={.items[*].spec.taints}') ]]
}

shield_the_machine
ip link set lo up
ip link add nodes up type bridge
ip address add "$address/24" dev nodes
add_user admin system:masters
add_user member mayfly-users
add_user stranger nobody
export state packaging
export -f await be_node
start_node 1
start_node 2
(start_control_plane)
prepare_namespace
await nodes_are_ready
"$@"
