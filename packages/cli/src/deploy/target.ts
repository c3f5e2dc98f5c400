import { setTimeout as sleep } from "node:timers/promises";
import { backoffDelay, formatDuration, formatKey } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import type { Client } from "@keelson/client";
import type { Manifest } from "@keelson/manifests";

/** The name under which the server records a command's writes. */
export const fieldManager = "keelson";

/** Enough of an object to find it. */
export interface Reference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

/** An object as the cluster has it. */
export type Live = KubeObject & Readonly<Record<string, unknown>>;

/** Options of a `Target`. */
export interface TargetOptions {
  readonly dryRun: boolean;
  /** For each wait, in milliseconds. */
  readonly timeout: number;
  say(this: void, line: string): void;
}

/** Such as `Deployment shop-system/shop`. No two objects of an install share it. */
export function nameOf({ kind, metadata }: Reference): string {
  return `${kind} ${formatKey(metadata)}`;
}

/** The cluster that a command changes. In a dry run nothing is stored, and nothing is waited for. */
export class Target {
  readonly client: Client;
  readonly dryRun: boolean;
  readonly timeout: number;
  readonly say: (line: string) => void;

  constructor(client: Client, { dryRun, timeout, say }: TargetOptions) {
    this.client = client.with({ dryRun, fieldManager });
    this.dryRun = dryRun;
    this.timeout = timeout;
    this.say = say;
  }

  /** Reports a change. `verb` is a past participle. */
  report(object: Reference, verb: string): void {
    this.say(`${nameOf(object)} ${this.dryRun ? "would be " : ""}${verb}`);
  }

  async get(object: Reference): Promise<Live | undefined> {
    const kind = await this.client.discover(object);
    return kind && this.client.get(kind, object.metadata);
  }

  /** Applies an object. What kubectl applied before becomes ours, so that a field which a release drops does go. */
  async apply(object: Manifest, { dryRun = this.dryRun } = {}): Promise<Live> {
    const kind = (await this.client.discover(object))!;
    const stored = await this.client.apply(kind, object, { dryRun, force: true, fieldValidation: "Strict" });
    if (dryRun || !stored.metadata.managedFields?.some(({ manager }) => manager === "kubectl")) return stored;
    const { name, namespace } = object.metadata;
    return this.client.apply(kind, { metadata: { name, namespace } }, { fieldManager: "kubectl" });
  }

  /** Deletes an object that was read, unless another has taken its name since. */
  async delete(object: Reference, { metadata: { uid } }: KubeObject): Promise<void> {
    const kind = (await this.client.discover(object))!;
    await this.client.delete(kind, object.metadata, { preconditions: { uid }, propagationPolicy: "Background" });
    this.report(object, "deleted");
  }

  /** Waits until `obstacle` gives none, and says each new one that lasts. Gives the last if time runs out. */
  async waitAtMost(ms: number, obstacle: () => Promise<string | undefined>): Promise<string | undefined> {
    if (this.dryRun) return undefined;
    const began = performance.now();
    for (let retries = 0, said: string | undefined; ; retries++) {
      const reason = await obstacle();
      const waited = performance.now() - began;
      if (reason === undefined || waited > ms) return reason;
      if (reason !== said && waited > 1000) this.say(`Waiting: ${(said = reason)}`);
      await sleep(backoffDelay({ initial: 50, max: 1000 }, retries));
    }
  }

  /** As `waitAtMost`, but it throws, with `advice`. */
  async wait(obstacle: () => Promise<string | undefined>, advice: string): Promise<void> {
    const reason = await this.waitAtMost(this.timeout, obstacle);
    if (reason !== undefined) throw new Error(`Gave up after ${formatDuration(this.timeout)}: ${reason}\n${advice}`);
  }

  /** Gives every API server time to act on a change to a webhook configuration, which none of them confirms. */
  async settle(): Promise<void> {
    if (!this.dryRun) await sleep(1000);
  }
}
