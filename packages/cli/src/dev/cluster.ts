import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "@keelson/client";
import type { Connection } from "@keelson/client";
import { startControlPlane } from "@keelson/controlplane";
import type { ServiceAccountName } from "@keelson/controlplane";
import { progressReporter, say } from "./progress.ts";

/** The cluster that `keelson dev` works in. */
export interface Cluster {
  /** With the user's own rights. */
  readonly client: Connection;
  /** The administrator's kubeconfig, if the cluster is our own. */
  readonly kubeconfig?: string;
  /** Writes a kubeconfig that signs in as the operator, and gives its path. */
  kubeconfigFor(account: ServiceAccountName): Promise<string>;
  /** Called after new CRDs have been installed. */
  crdsAdded(): void;
  close(): Promise<void>;
}

/** Starts a control plane, which `close` removes. */
export async function localCluster(kubernetesVersion: string | undefined, signal: AbortSignal): Promise<Cluster> {
  say("starting a local control plane");
  const plane = await startControlPlane({ kubernetesVersion, signal, onProgress: progressReporter() });
  const client = await connect({ kubeconfig: plane.kubeconfig, env: {} });
  return {
    client,
    kubeconfig: plane.kubeconfig,
    kubeconfigFor: (serviceAccount) => plane.writeKubeconfig({ serviceAccount }),
    // If this fails, the garbage collector finds the CRDs by itself within 30 s.
    crdsAdded: () => void plane.refreshGarbageCollector().catch(() => {}),
    async close() {
      await client.close();
      await plane.stop();
    },
  };
}

/** Connects to a cluster that the user has named. */
export async function namedCluster(options: { kubeconfig?: string; context?: string }): Promise<Cluster> {
  const client = await connect(options);
  const config = await client.kubeConfig();
  const { server, caData, caFile, skipTLSVerify, tlsServerName, proxyUrl } = config.getCurrentCluster()!;
  say(`using the cluster at ${server}`);
  const directory = await mkdtemp(join(tmpdir(), "keelson-dev-"));
  return {
    client,
    async kubeconfigFor({ namespace, name }) {
      const { CoreV1Api } = await import("@kubernetes/client-node");
      const body = { spec: { audiences: [], expirationSeconds: 86_400 } };
      const { status } = await config
        .makeApiClient(CoreV1Api)
        .createNamespacedServiceAccountToken({ namespace, name, body });
      const cluster = {
        server,
        "certificate-authority-data": caData,
        "certificate-authority": caFile,
        "insecure-skip-tls-verify": skipTLSVerify,
        "tls-server-name": tlsServerName,
        "proxy-url": proxyUrl,
      };
      const kubeconfig = {
        apiVersion: "v1",
        kind: "Config",
        clusters: [{ name, cluster }],
        users: [{ name, user: { token: status?.token } }],
        contexts: [{ name, context: { cluster: name, user: name, namespace } }],
        "current-context": name,
      };
      const path = join(directory, "kubeconfig");
      await writeFile(path, JSON.stringify(kubeconfig), { mode: 0o600 });
      return path;
    },
    crdsAdded() {},
    async close() {
      await client.close();
      await rm(directory, { recursive: true, force: true });
    },
  };
}
