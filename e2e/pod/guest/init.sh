#!/bin/busybox sh
# shellcheck shell=sh
# The guest's first process: makes it a Kubernetes node. It never runs outside the guest.
set -e
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/applets
busybox mkdir /applets
/bin/busybox --install -s /applets
[ $$ = 1 ] || { echo "This is a guest's init, and must not be run by hand" >&2; exit 1; }
ln -s busybox /bin/sh

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mkdir /dev/pts /dev/shm /dev/mqueue
mount -t devpts pts /dev/pts
mount --make-rshared /
[ -e /var/run ] || ln -s ../run /var/run
for module in virtio_pci virtio_net virtio_rng overlay br_netfilter veth; do modprobe "$module" || true; done
echo +cpu +cpuset +io +memory +pids >/sys/fs/cgroup/cgroup.subtree_control

hostname guest
echo "127.0.0.1 localhost guest" >/etc/hosts
echo "root:x:0:0::/:/bin/sh" >/etc/passwd
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
: >/etc/resolv.conf
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
echo 1 >/proc/sys/net/ipv4/ip_forward

mkdir -p /etc/cni/net.d /etc/containerd
cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "isDefaultGateway": true, "ipMasq": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}
}]}
END
# The kernel hands on REGISTRY, which is where images are pushed to on the host.
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$REGISTRY/pause:1"
cni.bin_dir = "/usr/lib/cni"
registry.mirrors."$REGISTRY".endpoint = ["http://10.0.2.101"]
END
# Pods are the only other parties on this network.
cat >/etc/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
clusterDNS: [10.96.0.10]
runtimeRequestTimeout: 10m
# Statistics are dear under emulation, and nobody reads them.
localStorageCapacityIsolation: false
volumeStatsAggPeriod: 1h
END
# The API server reaches Services, Pods and the kubelet through this proxy, so only the guest dials their addresses.
printf 'Port 8888\nTimeout 3600\nLogLevel Error\n' >/etc/tinyproxy.conf

tinyproxy -d -c /etc/tinyproxy.conf &
containerd --log-level warn &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
kube-proxy --kubeconfig /kubeconfig --cluster-cidr 10.244.0.0/24 --conntrack-max-per-core 0 &
kubelet --kubeconfig /kubeconfig --config /etc/kubelet.yaml --node-ip 10.0.2.15 --housekeeping-interval 10m &
# Reaps the processes that others leave.
while :; do wait; sleep 1; done
