import { mkdtempSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, type Connection } from "../../../packages/client/src/index.ts";
import type { ControlPlaneOptions, SharedControlPlane } from "../../../packages/controlplane/src/index.ts";
import { nodeFlags } from "../../../packages/manifests/src/operator/node-flags.ts";
import { buildGo, bundle, compile } from "./builds.ts";
import { cpuSecondsOf, pidOf, Program } from "./program.ts";
import type { Metrics } from "./results.ts";

/** The default export of a module in scenarios/. */
export interface Scenario {
  readonly description: string;
  /** By default the control plane has no controller manager. */
  readonly controlPlane?: ControlPlaneOptions;
  /** Default: 3. */
  readonly rounds?: number;
  /** Loads what all systems share. */
  prepare(bench: Bench): Promise<Systems>;
}

/** For each system, a function that measures one round. */
export type Systems = Readonly<Record<string, () => Promise<Metrics>>>;

/** How to start a program. */
export interface Launch {
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** The API server, such as a fault proxy's URL. */
  readonly url?: string;
}

/** Starts a program that is already built. It is killed at the end of the round. */
export type Launcher = (launch?: Launch) => Promise<Program>;

/** The namespace and name of the ServiceAccount that every system signs in as. It may do anything. */
export const account = { namespace: "default", name: "bench" };

/** What a scenario works with. */
export class Bench {
  /** This scenario's own control plane. */
  readonly plane: SharedControlPlane;
  /** What `--size` gave. */
  readonly size: number | undefined;
  /** The Node that programs run on. */
  readonly nodePath: string;
  readonly #directory = mkdtempSync(join(tmpdir(), "keelson-bench-"));
  readonly #programs = new Set<Program>();
  #apiServer: number | undefined;
  #signedUp: Promise<void> | undefined;
  #client: Promise<Connection> | undefined;

  constructor(plane: SharedControlPlane, size: number | undefined, nodePath: string) {
    this.plane = plane;
    this.size = size;
    this.nodePath = nodePath;
  }

  /** The CPU that the API server has used so far. */
  apiServerCpuSeconds(): number {
    return cpuSecondsOf((this.#apiServer ??= pidOf("kube-apiserver", `--secure-port=${new URL(this.plane.url).port}`)));
  }

  /** A new folder that holds `tls.crt` and `tls.key` for loopback, their `ca.crt`, and these files. */
  async certificateFolder(more: Readonly<Record<string, string>> = {}): Promise<string> {
    const { ca, servingCertificate } = this.plane;
    const folder = await mkdtemp(join(this.#directory, "tls-"));
    const files = { "ca.crt": ca, "tls.crt": servingCertificate.cert, "tls.key": servingCertificate.key, ...more };
    for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
    return folder;
  }

  /** The administrator's client, for loading and watching data. */
  client(): Promise<Connection> {
    return (this.#client ??= connect({ kubeconfig: this.plane.kubeconfig }));
  }

  /**
   * A keelson program, such as `programs/cache.ts` or `examples/site/src/main.ts`, run as a pod runs it: from its
   * bundle, with a service account's files and the generated Deployment's Node flags.
   */
  async keelson(path: string, memoryLimit?: string): Promise<Launcher & { readonly bundleBytes: number }> {
    const [built] = await Promise.all([bundle(path, this.nodePath), this.#signUp()]);
    const launch: Launcher = async ({ args = [], env, url = this.plane.url } = {}) => {
      const { hostname, port } = new URL(url);
      return this.start(this.nodePath, [...nodeFlags(memoryLimit), built.main, ...args], {
        ...built.env,
        KUBERNETES_SERVICE_HOST: hostname,
        KUBERNETES_SERVICE_PORT: port,
        KEELSON_SERVICE_ACCOUNT_DIR: join(this.#directory, "account"),
        ...env,
      });
    };
    return Object.assign(launch, { bundleBytes: built.bytes });
  }

  /** A peer in programs/, on Node as it comes. */
  async node(path: string): Promise<Launcher> {
    const [main] = await Promise.all([compile(path), this.#signUp()]);
    return this.#peer(this.nodePath, [main]);
  }

  /** The peer in go/NAME. */
  async go(name: string): Promise<Launcher> {
    const [binary] = await Promise.all([buildGo(name), this.#signUp()]);
    return this.#peer(binary, []);
  }

  /** Starts any command, with only PATH and `env` in its environment. */
  start(command: string, args: readonly string[], env: Readonly<Record<string, string>> = {}): Program {
    const program = new Program(command, args, { PATH: process.env.PATH, ...env });
    this.#programs.add(program);
    return program;
  }

  /** Kills every program. */
  async stopPrograms(): Promise<void> {
    await Promise.all([...this.#programs].map((program) => program.stop()));
    this.#programs.clear();
  }

  /** Ends all that it started. */
  async close(): Promise<void> {
    await this.stopPrograms();
    await (await this.#client)?.close();
    rmSync(this.#directory, { recursive: true, force: true });
  }

  // The peers' libraries look for a pod's files at a fixed path, so they get the same account in a kubeconfig.
  #peer(command: string, first: readonly string[]): Launcher {
    return async ({ args = [], env, url } = {}) => {
      const KUBECONFIG = await this.plane.writeKubeconfig({ serviceAccount: account, url });
      return this.start(command, [...first, ...args], { KUBECONFIG, ...env });
    };
  }

  #signUp(): Promise<void> {
    return (this.#signedUp ??= signUp(this.plane, join(this.#directory, "account")));
  }
}

/**
 * A Go peer with this flag and a tuned collector, as keelson has its Node flags: it may use more memory for less CPU,
 * up to nine tenths of a limit.
 */
export function tuned(go: Launcher, flag: string, limitMiB = 256): Launcher {
  const collector = { GOGC: "400", GOMEMLIMIT: `${Math.floor(limitMiB * 0.9)}MiB` };
  return ({ args = [], env, url } = {}) => go({ args: [flag, ...args], env: { ...collector, ...env }, url });
}

/** Calls `work` for each number below `count`, 16 at a time. */
export async function inParallel(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: 16 }, worker));
}

async function signUp(plane: SharedControlPlane, directory: string): Promise<void> {
  const { namespace, name } = account;
  await plane.request("POST", `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name } });
  await plane.request("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
    metadata: { name },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", namespace, name }],
  });
  await mkdir(directory);
  const files = { namespace, token: await plane.serviceAccountToken(account), "ca.crt": plane.ca };
  for (const [file, text] of Object.entries(files)) await writeFile(join(directory, file), text, { mode: 0o600 });
}
