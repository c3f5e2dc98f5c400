import { join } from "node:path";
import { sharedPaths } from "./handle.ts";

/** Where a control plane keeps its files and listens. */
export interface Layout {
  readonly directory: string;
  readonly etcdPort: number;
  readonly peerPort: number;
  readonly apiPort: number;
}

/** The files that the flags below name, inside the directory. */
export const FILES = {
  ca: "ca.crt",
  cert: "serving.crt",
  key: "serving.key",
  signingKey: "service-accounts.key",
  tokens: "tokens.csv",
  egress: "egress.json",
} as const;

/** Where etcd keeps its data. */
export function etcdDirectory({ directory, peerPort }: Pick<Layout, "directory" | "peerPort">): string {
  return join(directory, `etcd-${peerPort}`);
}

/** The command line of etcd: one member, with no fsync, that asks every client for a certificate. */
export function etcdFlags({ directory, etcdPort, peerPort }: Layout): string[] {
  const tls = (prefix: string): string[] => [
    `--${prefix}client-cert-auth`,
    `--${prefix}trusted-ca-file=${join(directory, FILES.ca)}`,
    `--${prefix}cert-file=${join(directory, FILES.cert)}`,
    `--${prefix}key-file=${join(directory, FILES.key)}`,
  ];
  return [
    `--data-dir=${etcdDirectory({ directory, peerPort })}`,
    `--listen-client-urls=https://127.0.0.1:${etcdPort}`,
    `--advertise-client-urls=https://127.0.0.1:${etcdPort}`,
    `--listen-peer-urls=https://127.0.0.1:${peerPort}`,
    `--initial-advertise-peer-urls=https://127.0.0.1:${peerPort}`,
    `--initial-cluster=default=https://127.0.0.1:${peerPort}`,
    "--unsafe-no-fsync",
    // A lone member still waits out an election before it serves.
    "--heartbeat-interval=20",
    "--election-timeout=100",
    ...tls(""),
    ...tls("peer-"),
  ];
}

/** The command line of kube-apiserver. */
export function apiServerFlags({ directory, etcdPort, apiPort }: Layout): string[] {
  const file = (name: keyof typeof FILES): string => join(directory, FILES[name]);
  return [
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none", // Endpoints may not hold a loopback address.
    `--secure-port=${apiPort}`,
    `--tls-cert-file=${file("cert")}`,
    `--tls-private-key-file=${file("key")}`,
    `--client-ca-file=${file("ca")}`,
    `--token-auth-file=${file("tokens")}`,
    "--authorization-mode=RBAC",
    `--etcd-servers=https://127.0.0.1:${etcdPort}`,
    `--etcd-cafile=${file("ca")}`,
    `--etcd-certfile=${file("cert")}`,
    `--etcd-keyfile=${file("key")}`,
    "--service-account-issuer=https://kubernetes.default.svc",
    `--service-account-key-file=${file("signingKey")}`,
    `--service-account-signing-key-file=${file("signingKey")}`,
    "--service-cluster-ip-range=10.96.0.0/16",
    `--egress-selector-config-file=${file("egress")}`,
    "--allow-privileged",
    "--shutdown-watch-termination-grace-period=1s",
  ];
}

/** The command line of kube-controller-manager. */
export function controllerManagerFlags({ directory }: Layout): string[] {
  return [
    `--kubeconfig=${sharedPaths(directory).kubeconfig}`,
    // Without aggregation the roles view, edit and admin are empty: they give no rights, and anyone may bind them.
    "--controllers=garbagecollector,namespace,deployment,replicaset,serviceaccount,clusterrole-aggregation",
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
  ];
}
