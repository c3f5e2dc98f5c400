// The site operator's surroundings, as a user would set them up: a control plane, kubectl and processes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { connect } from "keelson/client";
import type { Connection } from "keelson/client";
import { freePort, resolveBinaries, startControlPlane, startFaultProxy, startServiceProxy } from "keelson/controlplane";
import type { ControlPlane, FaultProxy, ServiceProxy } from "keelson/controlplane";
import { execute } from "../support/cli.ts";

export const operatorName = "site-operator";
export const operatorNamespace = `${operatorName}-system`;

/** A copy of the site operator, and the keelson command that goes with it. */
export interface Subject {
  readonly directory: string;
  readonly keelson: string;
}

/** One process of the operator. */
export interface Replica {
  readonly webhookPort: number;
  readonly explainPort: number;
  fetch(path: "/healthz" | "/readyz" | "/metrics" | "/explain"): Promise<{ status: number; text: string }>;
  /** Sends a signal, and gives the exit code. */
  stop(signal: NodeJS.Signals): Promise<number | null>;
}

export interface Stage {
  readonly plane: ControlPlane;
  readonly admin: Connection;
  /** Stands between the replicas and the API server. */
  readonly proxy: FaultProxy;
  /** Stands in for the Service in front of the replicas' webhooks. */
  readonly service: ServiceProxy;
  keelson(...args: string[]): Promise<string>;
  kubectl(this: void, args: string[], input?: string): Promise<string>;
  /** Starts a replica as the operator's own ServiceAccount, by default of the stage's copy of the operator. */
  startReplica(directory?: string): Promise<Replica>;
  /** All that the replicas have logged. */
  logs(): string;
  close(): Promise<void>;
}

async function succeed(program: string, args: string[], input?: string): Promise<string> {
  const { code, stdout, stderr } = await execute(program, args, input);
  if (code !== 0) throw new Error(stderr.trim());
  return stdout;
}

export async function setStage({ directory, keelson }: Subject): Promise<Stage> {
  const [plane, service, { kubectl }] = await Promise.all([
    startControlPlane(),
    startServiceProxy(),
    resolveBinaries(["kubectl"]),
  ]);
  const admin = await connect({ kubeconfig: plane.kubeconfig });
  const proxy = await startFaultProxy(plane);
  const replicas: Replica[] = [];
  let logs = "";

  async function startReplica(from = directory): Promise<Replica> {
    const kubeconfig = await plane.writeKubeconfig({
      serviceAccount: { namespace: operatorNamespace, name: operatorName },
      url: proxy.url,
    });
    const [probes, metrics, webhookPort, explainPort] = await Promise.all([
      freePort(),
      freePort(),
      freePort(),
      freePort(),
    ]);
    const flags = [
      `--kubeconfig=${kubeconfig}`,
      "--leader-elect",
      `--health-probe-bind-address=127.0.0.1:${probes}`,
      `--metrics-bind-address=127.0.0.1:${metrics}`,
      "--metrics-secure=false",
      `--webhook-port=${webhookPort}`,
      `--explain-port=${explainPort}`,
      "--shutdown-delay=1s",
    ];
    const child = spawn(process.execPath, [join(from, "src/main.ts"), ...flags], {
      stdio: ["ignore", "pipe", "pipe"],
    });
    const exited = once(child, "close") as Promise<[number | null]>;
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text: Buffer) => (logs += text.toString()));
    const ports = { "/healthz": probes, "/readyz": probes, "/metrics": metrics, "/explain": explainPort };
    const replica: Replica = {
      webhookPort,
      explainPort,
      async fetch(path) {
        const response = await fetch(`http://127.0.0.1:${ports[path]}${path}`);
        return { status: response.status, text: await response.text() };
      },
      async stop(signal) {
        child.kill(signal);
        return (await exited)[0];
      },
    };
    replicas.push(replica);
    return replica;
  }

  return {
    plane,
    admin,
    proxy,
    service,
    startReplica,
    keelson: (...args) => succeed(process.execPath, [keelson, ...args]),
    kubectl: (args, input) =>
      succeed(kubectl, ["--kubeconfig", plane.kubeconfig, "--cache-dir", plane.directory, ...args], input),
    logs: () => logs,
    async close() {
      await Promise.all(replicas.map((replica) => replica.stop("SIGKILL")));
      await Promise.all([admin.close(), proxy.close(), service.close()]);
      await plane.stop();
    },
  };
}
