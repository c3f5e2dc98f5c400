// Starts one control plane: credentials, the egress proxy, then the programs in order (programs.ts).
//
// - All its files are in one private directory, which is removed when it stops or this process ends.
// - The descriptor file is written last, and atomically. Other processes take that as the sign that it is ready.
// - A start that fails leaves nothing behind. One that loses a port to another process tries other ports.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { resolveBinaries } from "../binaries/binaries.ts";
import { PortTakenError, removeAtExit } from "../host/daemon.ts";
import { startEgressProxy } from "./egress.ts";
import { FILES } from "./flags.ts";
import { sharedPaths, type ControlPlaneInfo, type SharedControlPlane } from "./handle.ts";
import { newAuthority, newKey, newServingCertificate } from "./pki.ts";
import { freePort } from "../host/ports.ts";
import { Programs, type ControlPlaneOptions } from "./programs.ts";
import type { BinaryName } from "../binaries/sources.ts";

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
  /** @internal Stores a value under a key such as `/registry/pods/shop/web`, past validation and admission. */
  putInEtcd(key: string, value: Buffer): Promise<void>;
  /** Copies etcd's data. Gives a function that restores the copy, revision included, and restarts the API server. */
  snapshot(): Promise<() => Promise<void>>;
  /** Ends every program and removes the directory. Safe to call twice. */
  stop(): Promise<void>;
}

/**
 * Starts etcd, kube-apiserver with RBAC, and kube-controller-manager, on free loopback ports with fresh credentials.
 * The API server dials nothing outside loopback. They never keep this process alive, and they end with it however it
 * ends.
 *
 * @example
 * ```ts
 * const plane = await startControlPlane();
 * await plane.restartApiServer();
 * await plane.stop();
 * ```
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
  let stopEgress: (() => Promise<unknown>) | undefined;
  const stop = async (): Promise<void> => {
    refresher?.close();
    await programs?.close();
    await stopEgress?.();
    await rm(directory, { recursive: true, force: true, maxRetries: 3 });
    cancelRemoval();
  };

  try {
    const names: BinaryName[] = ["etcd", "kube-apiserver"];
    if (options.controllerManager !== false) names.push("kube-controller-manager");
    const [binaries, credentials] = await Promise.all([resolveBinaries(names, options), writeCredentials(directory)]);
    stopEgress = await startEgressProxy(directory, options.egressPort);
    const started = await retryOnTakenPort(async () => {
      await programs?.close();
      const layout = { directory, etcdPort: await freePort(), peerPort: await freePort(), apiPort: await freePort() };
      const info = { ...credentials, directory, url: `https://127.0.0.1:${layout.apiPort}` };
      programs = new Programs(binaries, layout, info, options);
      await programs.start();
      return programs;
    });

    const { socket, descriptor } = sharedPaths(directory);
    refresher = serveRefreshes(started).listen(socket).unref();
    await once(refresher, "listening");
    await writeFile(`${descriptor}.new`, JSON.stringify(started.info), { mode: 0o600 });
    await rename(`${descriptor}.new`, descriptor);

    const startApiServer = (): Promise<void> => retryOnTakenPort(() => started.startApiServer());
    return {
      ...started.handle,
      directory,
      stopApiServer: (signal) => started.stop("kube-apiserver", signal),
      startApiServer,
      restartApiServer: (signal) => started.stop("kube-apiserver", signal).then(startApiServer),
      compact: () => started.compact(),
      putInEtcd: (key, value) => started.put(key, value),
      snapshot: () => started.snapshot(),
      stop,
      [Symbol.asyncDispose]: stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function writeCredentials(directory: string): Promise<Omit<ControlPlaneInfo, "directory" | "url">> {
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
