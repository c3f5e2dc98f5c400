import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { Environment, RestConfig } from "./config.ts";
import { readKubeconfigs } from "./kubeconfig.ts";

/** Where to look for a cluster. */
export interface ConfigOptions {
  /** The path of a kubeconfig. Default: `KUBECONFIG`, else the pod's service account, else `~/.kube/config`. */
  readonly kubeconfig?: string | undefined;
  /** The kubeconfig's context to use. Default: its `current-context`. */
  readonly context?: string | undefined;
  /** The environment variables that it reads. Default: `process.env`. */
  readonly env?: Environment | undefined;
  /** Where a pod's `token`, `ca.crt` and `namespace` are. Default: `KEELSON_SERVICE_ACCOUNT_DIR`, else the usual place. */
  readonly serviceAccountDir?: string | undefined;
}

function accountDirectory(env: Environment): string {
  return env.KEELSON_SERVICE_ACCOUNT_DIR || "/var/run/secrets/kubernetes.io/serviceaccount";
}

/** Whether this process runs in a pod that has a service account's token. */
export function inCluster(env: Environment = process.env): boolean {
  if (!env.KUBERNETES_SERVICE_HOST || !env.KUBERNETES_SERVICE_PORT) return false;
  return existsSync(join(accountDirectory(env), "token"));
}

/** Finds the cluster in controller-runtime's order. It reads local files only. */
export async function loadConfig(options: ConfigOptions): Promise<RestConfig> {
  const { kubeconfig, context, serviceAccountDir, env: given = process.env } = options;
  const env = serviceAccountDir ? { ...given, KEELSON_SERVICE_ACCOUNT_DIR: serviceAccountDir } : given;
  if (kubeconfig) return readKubeconfigs([kubeconfig], context, "Check the path");
  if (env.KUBECONFIG)
    return readKubeconfigs(env.KUBECONFIG.split(delimiter).filter(Boolean), context, "Check KUBECONFIG");
  // A context can only mean a kubeconfig.
  if (!context && inCluster(env)) return inClusterConfig(env);
  const hint = env.KUBERNETES_SERVICE_HOST
    ? `In a pod, mount the service account's token at ${accountDirectory(env)}`
    : "Pass --kubeconfig or set KUBECONFIG";
  return readKubeconfigs([join(env.HOME || homedir(), ".kube", "config")], context, hint);
}

async function inClusterConfig(env: Environment): Promise<RestConfig> {
  const directory = accountDirectory(env);
  const host = env.KUBERNETES_SERVICE_HOST!;
  const server = URL.parse(`https://${/^[^[].*:/.test(host) ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT}`);
  if (!server) throw new Error("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT do not make an address");
  const file = join(directory, "namespace");
  const namespace = await readFile(file, "utf8").catch(({ code }: NodeJS.ErrnoException) => {
    if (code === "ENOENT") return "";
    throw new Error(`Cannot read the pod's namespace from ${file}: ${code}`);
  });
  const ca = join(directory, "ca.crt");
  return {
    server,
    inCluster: true,
    namespace: namespace.trim() || "default",
    ca: existsSync(ca) ? { file: ca } : undefined,
    token: { file: join(directory, "token") },
  };
}
