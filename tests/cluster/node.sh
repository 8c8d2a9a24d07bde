# A whole one-node Kubernetes in this container. $PROGRAMS holds conda-forge's builds of its parts.
set -euo pipefail
export PATH=$PROGRAMS:$PATH
address=$(hostname -i)
mkdir -p /run/kubernetes /etc/cni/net.d /var/lib/volume && chmod 777 /var/lib/volume && cd /run/kubernetes

trap 'tail -n 5 /var/log/{kube*,containerd,etcd}.log' ERR
start() { "$@" >"/var/log/$1.log" 2>&1 & }

mount --make-rshared /
# This container's own part of the cgroup tree, in which the pods' cgroups go.
findmnt -rno TARGET -t cgroup,cgroup2 | xargs -n1 mount -o remount,bind,rw
# These belong to the host's kernel too, so the kubelet must not tune them. It finds plain files with what it wants.
for folder in /proc/sys/kernel /proc/sys/vm; do mount --bind -o ro $folder $folder; done
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"${setting//\//.}" && mount --bind "${setting//\//.}" "/proc/sys/${setting%=*}"
done
# The kubelet insists on a kernel log.
ln -s /dev/null /dev/kmsg
sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
    mkdir /sys/fs/cgroup/init
    xargs -rn1 </sys/fs/cgroup/cgroup.procs >/sys/fs/cgroup/init/cgroup.procs || true
    sed 's/[^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
fi

openssl req -x509 -newkey rsa:2048 -nodes -keyout api.key -out api.crt -subj /CN=kubernetes -days 2 \
    -addext "subjectAltName=IP:$address,IP:10.96.0.1" 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
export KUBECONFIG=$PWD/kubeconfig
kubectl config set-cluster test --server "https://$address:6443" --certificate-authority api.crt --embed-certs
kubectl config set-credentials test --token "$token"
kubectl config set-context test --cluster test --user test
kubectl config use-context test

cat >containerd.toml <<EOF
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {bin_dir = "$PROGRAMS/../lib/cni", conf_dir = "/etc/cni/net.d"}
EOF
cat >/etc/cni/net.d/pods.conflist <<EOF
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
 "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
EOF
cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: $PWD/api.crt}}
clusterDNS: [$address]
clusterDomain: cluster.local
resolvConf: ""
failSwapOn: false
failCgroupV1: false
evictionHard: {nodefs.available: 0%, imagefs.available: 0%, nodefs.inodesFree: 0%}
imageGCHighThresholdPercent: 100
EOF
cat >Corefile <<EOF
cluster.local {
    bind $address
    kubernetes cluster.local {
        kubeconfig $KUBECONFIG test
        ttl 2
    }
}
EOF

start containerd --config containerd.toml
start etcd --data-dir /var/lib/etcd
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$address" \
    --service-cluster-ip-range 10.96.0.0/24 --token-auth-file tokens.csv --authorization-mode RBAC \
    --tls-cert-file api.crt --tls-private-key-file api.key --kubelet-client-certificate api.crt --kubelet-client-key api.key \
    --kubelet-preferred-address-types InternalIP --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file api.crt --service-account-signing-key-file api.key
until kubectl get --raw /readyz >/dev/null 2>&1; do sleep 1; done
start kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --root-ca-file api.crt \
    --service-account-private-key-file api.key
start kube-scheduler --kubeconfig kubeconfig --leader-elect=false
start kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip "$address"
start kube-proxy --kubeconfig kubeconfig --cluster-cidr 10.244.0.0/24 --conntrack-max-per-core 0
start coredns

kubectl create clusterrolebinding api-to-kubelet --clusterrole system:kubelet-api-admin --user kubernetes
kubectl apply -f - <<EOF
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume}
spec: {capacity: {storage: 100Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/volume}}
EOF
for state in create condition=Ready; do kubectl wait --for $state node/node --timeout 3m; done
touch ready
wait
