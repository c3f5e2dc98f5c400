import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Daemon } from "../host/daemon.ts";
import { apiServerFlags, controllerManagerFlags, etcdDirectory, etcdFlags, type Layout } from "./flags.ts";
import { handleFor, kubeconfigText, type ControlPlaneInfo, type SharedControlPlane } from "./handle.ts";
import { exchange } from "./http.ts";
import type { BinaryOptions } from "../binaries/binaries.ts";
import type { BinaryName } from "../binaries/sources.ts";

/** How to start a control plane. `signal` cancels the start, and has no effect afterwards. */
export interface ControlPlaneOptions extends BinaryOptions {
  /** False leaves out kube-controller-manager: then nothing is garbage collected, and no Deployment gets Pods. */
  readonly controllerManager?: boolean;
  /** More flags for kube-apiserver, such as `--watch-cache=false`. They come after ours. */
  readonly apiServerFlags?: readonly string[];
  /** @internal The loopback port of an HTTP CONNECT proxy, such as a node's, which then gets all that the API server dials. */
  readonly egressPort?: number;
}

/** The processes of one control plane, on one choice of ports. */
export class Programs {
  readonly info: ControlPlaneInfo;
  readonly handle: SharedControlPlane;
  readonly #binaries: Record<BinaryName, string>;
  readonly #layout: Layout;
  readonly #options: ControlPlaneOptions;
  readonly #daemons = new Map<BinaryName, Daemon>();
  #closed = false;

  constructor(
    binaries: Record<BinaryName, string>,
    layout: Layout,
    info: ControlPlaneInfo,
    options: ControlPlaneOptions,
  ) {
    this.#binaries = binaries;
    this.#layout = layout;
    this.#options = options;
    this.info = info;
    this.handle = handleFor(info);
  }

  async start(): Promise<void> {
    const { signal, controllerManager } = this.#options;
    const { kubeconfig, url, ca, token } = this.handle;
    await writeFile(kubeconfig, kubeconfigText(url, ca, { token }), { mode: 0o600 });
    await this.#startEtcd(signal);
    await this.startApiServer(signal);
    if (controllerManager === false) return;
    await this.#run("kube-controller-manager", controllerManagerFlags(this.#layout)).ready(
      async () => (await this.#answers("/api/v1/namespaces/default/serviceaccounts/default")) && this.#aggregated(),
      signal,
    );
  }

  async startApiServer(signal?: AbortSignal): Promise<void> {
    await this.#run("kube-apiserver", [...apiServerFlags(this.#layout), ...(this.#options.apiServerFlags ?? [])]).ready(
      async () => (await this.#answers("/readyz")) && this.#answers("/api/v1/namespaces/default"),
      signal,
    );
  }

  async restartControllerManager(): Promise<void> {
    if (this.#options.controllerManager === false) {
      throw new Error("This control plane has no garbage collector: it was started with controllerManager: false");
    }
    await this.stop("kube-controller-manager");
    this.#run("kube-controller-manager", controllerManagerFlags(this.#layout));
  }

  async compact(): Promise<void> {
    await this.#etcd("compaction", { revision: await this.#revision(), physical: true }).catch((error: Error) => {
      if (!error.message.includes("has been compacted")) throw error;
    });
  }

  async put(key: string, value: Buffer): Promise<void> {
    await this.#etcd("put", { key: Buffer.from(key).toString("base64"), value: value.toString("base64") });
  }

  async snapshot(): Promise<() => Promise<void>> {
    const data = etcdDirectory(this.#layout);
    const copy = await mkdtemp(`${data}-snapshot-`);
    await this.stop("etcd");
    await cp(data, copy, { recursive: true });
    await this.#startEtcd();
    return async () => {
      await Promise.all([this.stop("kube-apiserver"), this.stop("etcd")]);
      await rm(data, { recursive: true });
      await cp(copy, data, { recursive: true });
      await this.#startEtcd();
      await this.startApiServer();
    };
  }

  async stop(name: BinaryName, signal?: "SIGKILL" | "SIGTERM"): Promise<void> {
    await this.#daemons.get(name)?.stop(signal);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#daemons.values()].map((daemon) => daemon.stop()));
  }

  async #startEtcd(signal?: AbortSignal): Promise<void> {
    await this.#run("etcd", etcdFlags(this.#layout)).ready(() => this.#revision(2_000).then(() => true), signal);
  }

  /** The running daemon of this name, started if need be. */
  #run(name: BinaryName, flags: readonly string[]): Daemon {
    if (this.#closed) throw new Error(`Cannot start ${name}: the control plane has been stopped`);
    let daemon = this.#daemons.get(name);
    if (!daemon?.running) {
      daemon = new Daemon(this.#binaries[name], flags, join(this.#layout.directory, `${name}.log`));
      this.#daemons.set(name, daemon);
    }
    return daemon;
  }

  async #answers(path: string): Promise<boolean> {
    await this.#probe(path);
    return true;
  }

  /** Whether view, edit and admin have their rules. The right to list Pods reaches admin last, through the other two. */
  async #aggregated(): Promise<boolean> {
    const { rules } = (await this.#probe("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin")) as {
      rules: { resources?: string[]; verbs: string[] }[] | null;
    };
    return (rules ?? []).some(({ resources, verbs }) => resources?.includes("pods") && verbs.includes("list"));
  }

  // Probes give up soon: whoever won a race for the port may never answer.
  #probe(path: string): Promise<unknown> {
    const { url, ca, token } = this.handle;
    return exchange(url + path, {
      ca,
      headers: { authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(3_000),
    });
  }

  async #revision(timeout?: number): Promise<string> {
    const reply = (await this.#etcd("range", { key: btoa("/") }, timeout)) as { header: { revision: string } };
    return reply.header.revision;
  }

  #etcd(call: string, body: object, timeout = 60_000): Promise<unknown> {
    const tls = { ca: this.handle.ca, ...this.info.serving };
    const url = `https://127.0.0.1:${this.#layout.etcdPort}/v3/kv/${call}`;
    return exchange(url, { method: "POST", signal: AbortSignal.timeout(timeout), ...tls }, body);
  }
}
