import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { resolveBinaries, type BinaryName, type BinaryOptions } from "./binaries.ts";
import { Daemon, PortTakenError, removeAtExit } from "./daemon.ts";
import { apiServerFlags, controllerManagerFlags, etcdFlags, FILES, type Layout } from "./flags.ts";
import { handleFor, kubeconfigText, sharedPaths, type Description, type SharedControlPlane } from "./handle.ts";
import { exchange } from "./http.ts";
import { newAuthority, newKey, newServingCertificate } from "./pki.ts";
import { freePort } from "./ports.ts";

/** How to start a control plane. `signal` cancels the start, and has no effect afterwards. */
export interface ControlPlaneOptions extends BinaryOptions {
  /** False leaves out kube-controller-manager: then nothing is garbage collected, and no Deployment gets Pods. */
  readonly controllerManager?: boolean;
  /** More flags for kube-apiserver, such as `--watch-cache=false`. They come after ours. */
  readonly apiServerFlags?: readonly string[];
}

/** A control plane that this process started, and so may disturb. */
export interface ControlPlane extends SharedControlPlane, AsyncDisposable {
  /** Holds its data, its credentials and a `NAME.log` for each program, until it stops. */
  readonly directory: string;
  /** Ends the API server: at once by default, in its own orderly way with `SIGTERM`. etcd keeps the objects. */
  stopApiServer(signal?: "SIGKILL" | "SIGTERM"): Promise<void>;
  /** Starts a stopped API server on the same port, and waits until it is ready. */
  startApiServer(): Promise<void>;
  /** Stops the API server and starts it again. */
  restartApiServer(signal?: "SIGKILL" | "SIGTERM"): Promise<void>;
  /** Makes etcd forget all history. The API server's watch cache keeps its own, until it restarts. */
  compact(): Promise<void>;
  /** Ends every program and removes the directory. Safe to call twice. */
  stop(): Promise<void>;
}

/**
 * Starts etcd, kube-apiserver with RBAC, and kube-controller-manager, on free loopback ports with fresh credentials.
 * They never keep this process alive, and they end with it however it ends.
 */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  return startIn(newDirectory(), options);
}

/** A new directory that only this user can enter. */
export function newDirectory(): string {
  return mkdtempSync(join(tmpdir(), "keelson-"));
}

/** Starts a control plane in an empty directory, which it then owns. The descriptor appears once all is ready. */
export async function startIn(directory: string, options: ControlPlaneOptions): Promise<ControlPlane> {
  const cancelRemoval = removeAtExit(directory);
  let programs: Programs | undefined;
  let refresher: Server | undefined;
  const stop = async (): Promise<void> => {
    refresher?.close();
    await programs?.close();
    await rm(directory, { recursive: true, force: true, maxRetries: 3 });
    cancelRemoval();
  };

  try {
    const names: BinaryName[] = ["etcd", "kube-apiserver"];
    if (options.controllerManager !== false) names.push("kube-controller-manager");
    const [binaries, credentials] = await Promise.all([resolveBinaries(names, options), writeCredentials(directory)]);
    const started = await retryOnTakenPort(async () => {
      await programs?.close();
      const layout = { directory, etcdPort: await freePort(), peerPort: await freePort(), apiPort: await freePort() };
      const description = { ...credentials, directory, url: `https://127.0.0.1:${layout.apiPort}` };
      programs = new Programs(binaries, layout, description, options);
      await programs.start();
      return programs;
    });

    const { socket, descriptor } = sharedPaths(directory);
    refresher = serveRefreshes(started).listen(socket).unref();
    await once(refresher, "listening");
    await writeFile(`${descriptor}.new`, JSON.stringify(started.description), { mode: 0o600 });
    await rename(`${descriptor}.new`, descriptor);

    const startApiServer = (): Promise<void> => retryOnTakenPort(() => started.startApiServer());
    return {
      ...started.handle,
      directory,
      stopApiServer: (signal) => started.stop("kube-apiserver", signal),
      startApiServer,
      restartApiServer: (signal) => started.stop("kube-apiserver", signal).then(startApiServer),
      compact: () => started.compact(),
      stop,
      [Symbol.asyncDispose]: stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function writeCredentials(directory: string): Promise<Omit<Description, "directory" | "url">> {
  const [authority, signing] = await Promise.all([newAuthority(), newKey()]);
  const serving = await newServingCertificate(authority);
  const token = randomBytes(24).toString("hex");
  const write = (name: string, content: string): Promise<void> =>
    writeFile(join(directory, name), content, { mode: 0o600 });
  await write(FILES.ca, authority.cert);
  await write(FILES.cert, serving.cert);
  await write(FILES.key, serving.key);
  await write(FILES.signingKey, signing.privateKey);
  await write(FILES.tokens, `${token},admin,admin,system:masters\n`);
  return { authority, serving, token };
}

async function retryOnTakenPort<T>(start: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (!(error instanceof PortTakenError) || attempt === 5) throw error;
      await sleep(200);
    }
  }
}

function serveRefreshes(programs: Programs): Server {
  let turn: Promise<unknown> = Promise.resolve();
  return createServer((socket) => {
    socket.on("error", () => {});
    turn = turn
      .then(() => programs.restartControllerManager())
      .then(
        () => socket.end(),
        (error: Error) => socket.end(error.message),
      );
  });
}

/** The processes of one control plane, on one choice of ports. */
class Programs {
  readonly description: Description;
  readonly handle: SharedControlPlane;
  readonly #binaries: Record<BinaryName, string>;
  readonly #layout: Layout;
  readonly #options: ControlPlaneOptions;
  readonly #daemons = new Map<BinaryName, Daemon>();
  #closed = false;

  constructor(
    binaries: Record<BinaryName, string>,
    layout: Layout,
    description: Description,
    options: ControlPlaneOptions,
  ) {
    this.#binaries = binaries;
    this.#layout = layout;
    this.#options = options;
    this.description = description;
    this.handle = handleFor(description);
  }

  async start(): Promise<void> {
    const { signal, controllerManager } = this.#options;
    const { kubeconfig, url, ca, token } = this.handle;
    await writeFile(kubeconfig, kubeconfigText(url, ca, { token }), { mode: 0o600 });
    await this.#run("etcd", etcdFlags(this.#layout)).ready(() => this.#revision(2_000).then(() => true), signal);
    await this.startApiServer(signal);
    if (controllerManager === false) return;
    await this.#run("kube-controller-manager", controllerManagerFlags(this.#layout)).ready(
      () => this.#answers("/api/v1/namespaces/default/serviceaccounts/default"),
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

  async stop(name: BinaryName, signal?: "SIGKILL" | "SIGTERM"): Promise<void> {
    await this.#daemons.get(name)?.stop(signal);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#daemons.values()].map((daemon) => daemon.stop()));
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

  // Probes give up soon: whoever won a race for the port may never answer.
  async #answers(path: string): Promise<boolean> {
    const { url, ca, token } = this.handle;
    await exchange(url + path, {
      ca,
      headers: { authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(3_000),
    });
    return true;
  }

  async #revision(timeout?: number): Promise<string> {
    const reply = (await this.#etcd("range", { key: btoa("/") }, timeout)) as { header: { revision: string } };
    return reply.header.revision;
  }

  #etcd(call: string, body: object, timeout = 60_000): Promise<unknown> {
    const tls = { ca: this.handle.ca, ...this.description.serving };
    const url = `https://127.0.0.1:${this.#layout.etcdPort}/v3/kv/${call}`;
    return exchange(url, { method: "POST", signal: AbortSignal.timeout(timeout), ...tls }, body);
  }
}
