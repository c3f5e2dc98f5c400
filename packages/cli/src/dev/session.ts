// The loop of `keelson dev`: load the operator, install its manifests, run it, and do so again on each save.
//
// - The running operator is stopped only after the new code has loaded and its manifests are installed.
// - The operator runs as its own ServiceAccount, under its generated RBAC.
// - In a cluster that the user named, the namespace, the CRDs and their objects are never removed.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Deployment } from "@keelson/api/kinds";
import { readManifests } from "@keelson/client";
import { capabilitiesOf, nodeFlags } from "@keelson/manifests";
import type { Manifest } from "@keelson/manifests";
import { UsageError } from "../command.ts";
import { loadManifests } from "../project/project.ts";
import type { Cluster } from "./cluster.ts";
import { fingerprint, nextChange } from "./files.ts";
import { callsOperator, Installation } from "./installation.ts";
import { say } from "./progress.ts";
import { supervise, untilReady } from "./supervisor.ts";

/** What `keelson dev` runs. */
export interface SessionOptions {
  readonly directory: string;
  /** The operator's flags. */
  readonly args: readonly string[];
  /** Files and folders of objects to install. */
  readonly extras: readonly string[];
  /** Files and folders whose change reloads the operator. */
  readonly watched: readonly string[];
  readonly probePort: number;
  /** Absent where the API server has no way to this machine. */
  readonly webhookUrl?: string;
  /** Called when the operator is first ready. */
  onReady(manifests: readonly Manifest[]): Promise<void>;
}

/** Keeps an operator running in a cluster, on the code that is on disk. */
export class Session {
  readonly #cluster: Cluster;
  readonly #options: SessionOptions;
  readonly #signal: AbortSignal;
  readonly #installation: Installation;
  #running?: { readonly stop: AbortController; readonly ended: Promise<unknown> };
  #wasReady = false;

  constructor(cluster: Cluster, options: SessionOptions, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#options = options;
    this.#signal = signal;
    this.#installation = new Installation(cluster, signal);
  }

  /** Runs until the signal, then stops the operator. In a cluster that stays, it removes what it can without loss. */
  async run(): Promise<void> {
    const { watched } = this.#options;
    try {
      for (let files = await fingerprint(watched); ; files = await nextChange(watched, files, this.#signal)) {
        await this.#load().catch((error: Error) => {
          const neverStarted = error instanceof UsageError && !this.#running;
          if (error instanceof FatalError || neverStarted || this.#signal.aborted) throw error;
          say(error.message);
          say(this.#running ? "the operator runs on as it was, until you save again" : "waiting for you to save a fix");
        });
      }
    } finally {
      if (!this.#cluster.kubeconfig) await this.#installation.endConversions();
      await this.#stop();
      if (!this.#cluster.kubeconfig) {
        await this.#installation.removeAllBut([]);
        if (this.#wasReady) say("removed the operator's RBAC and webhooks; its namespace, CRDs and objects stay");
      }
    }
  }

  async #load(): Promise<void> {
    const { directory, args, extras, webhookUrl, probePort } = this.#options;
    const began = performance.now();
    if (this.#running) say("reloading");
    const manifests = await loadManifests(
      directory,
      { args, webhookUrl, workload: false, env: { ...process.env }, ...(await capabilitiesOf(this.#cluster.client)) },
      this.#signal,
    );
    const { name, namespace = "" } = manifests.find(({ kind }) => kind === "ServiceAccount")!.metadata;
    if (!this.#cluster.kubeconfig) await this.#checkCluster(manifests, { name, namespace });
    const objects = (await Promise.all(extras.map((path) => readManifests(path)))).flat();
    const later = await this.#installation.update(manifests, objects);
    const kubeconfig = await this.#cluster.kubeconfigFor({ name, namespace });

    await this.#stop();
    const stop = new AbortController();
    // Not the session's signal, since the operator is needed until its conversions have ended.
    const { signal } = stop;
    const main = join(directory, "src", "main.ts");
    const command = [...nodeFlags(), main, ...args, `--kubeconfig=${kubeconfig}`, `--namespace=${namespace}`];
    // A second connection that the operator makes by default must not reach the user's usual cluster either.
    const operator = supervise(command, { ...process.env, KUBECONFIG: kubeconfig }, signal);
    const announce = async (): Promise<void> => {
      await untilReady(probePort, signal);
      await this.#applyOnceServed(later, signal);
      say(
        `${name} is ${this.#wasReady ? "reloaded" : "running"} (${((performance.now() - began) / 1000).toFixed(1)} s)`,
      );
      if (!this.#wasReady) await this.#options.onReady(manifests);
      this.#wasReady = true;
    };
    const announced = announce().catch((error: Error) => signal.aborted || say(error.message));
    this.#running = { stop, ended: Promise.all([operator, announced]) };
  }

  /** The API server learns of a new `caBundle` a moment after the operator is ready. */
  async #applyOnceServed(objects: Parameters<Installation["apply"]>[0], signal: AbortSignal): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#installation.apply(objects);
      } catch (error) {
        const { message } = error as Error;
        if (attempt === 25 || !/failed calling webhook|conversion webhook/.test(message)) return say(message);
        await sleep(200, undefined, { signal });
      }
    }
  }

  async #checkCluster(manifests: readonly Manifest[], account: { name: string; namespace: string }): Promise<void> {
    const labelSelector = `app.kubernetes.io/name=${account.name},app.kubernetes.io/component=operator`;
    const [deployed] = (await this.#cluster.client.list(Deployment, { labelSelector })).items;
    if (deployed) {
      const where = `Deployment ${deployed.metadata.namespace}/${deployed.metadata.name}`;
      throw new FatalError(
        `${account.name} is deployed in that cluster (${where}), and the two would fight. Uninstall it first.`,
      );
    }
    if (this.#options.webhookUrl === undefined && callsOperator(manifests)) {
      throw new FatalError(
        `${account.name} has webhooks. Say how that cluster reaches this machine: --webhook-url https://HOST:PORT.`,
      );
    }
  }

  async #stop(): Promise<void> {
    this.#running?.stop.abort();
    await this.#running?.ended;
    this.#running = undefined;
  }
}

/** A failure that no change to the code can cure. */
class FatalError extends Error {}
