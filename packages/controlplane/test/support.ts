// Small helpers for every package's tests.
import { execFile } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { onTestFailed } from "vitest";
import type { SharedControlPlane } from "../src/index.ts";

export { freePort } from "../src/index.ts";
export { Daemon, removeAtExit, runToEnd } from "../src/host/daemon.ts";
export { kubeconfigText } from "../src/servers/handle.ts";
export { exchange } from "../src/servers/http.ts";

/**
 * The folder of reference data beside the repository, if it is there and KEELSON_NO_SHARED=1 does not hide it.
 * hack/test lists the tests skipped without it.
 */
export const sharedFolder: string | undefined = [fileURLToPath(new URL("../../../../shared", import.meta.url))].find(
  (path) => process.env.KEELSON_NO_SHARED !== "1" && existsSync(path),
);

/** Polls until `condition` gives something truthy, and returns that. A throw counts as "not yet". */
export async function until<T>(
  condition: () => T | Promise<T>,
  { timeout = 30_000, interval = 25, what = condition.toString() } = {},
): Promise<Exclude<NonNullable<T>, false>> {
  const failure = new Error(`Waited ${timeout} ms for ${what}`); // Made here, for the caller's stack.
  const deadline = performance.now() + timeout;
  for (let pause = interval; ; pause = Math.min(pause * 1.3, Math.max(interval, 250))) {
    try {
      const value = await condition();
      if (value) return value as Exclude<NonNullable<T>, false>;
      delete failure.cause;
    } catch (error) {
      failure.cause = error;
    }
    if (performance.now() > deadline) throw failure;
    await sleep(pause);
  }
}

/** Whether this is `hack/test --long`. */
export const long: boolean = process.env.KEELSON_LONG === "1";

/** Whether the Kubernetes under test serves ValidatingAdmissionPolicy. */
export const admissionPolicies: boolean = !/^v?1\.29\b/.test(process.env.KEELSON_KUBERNETES_VERSION ?? "");

/** What `keelson manifests` must be told of the Kubernetes under test. */
export const versionFlags: string[] = admissionPolicies ? [] : ["--kubernetes-version=1.29"];

/** `all` under `hack/test --long`, else `few`. */
export function rounds(few: number, all: number): number {
  return long ? all : few;
}

export interface Random {
  readonly seed: number;
  /** In [0, 1). */
  next(): number;
  /** From `min` to `max`, both included. */
  int(min: number, max: number): number;
  pick<T>(choices: readonly T[]): T;
}

/**
 * Random numbers from KEELSON_SEED. Without it `hack/test` has a fixed seed, so that its result is the commit's alone,
 * and `--long` draws a new one. Call it inside a test: a failure prints the seed.
 */
export function seeded(): Random {
  const seed = process.env.KEELSON_SEED ? Number(process.env.KEELSON_SEED) : long ? randomInt(2 ** 31) : 1;
  if (!Number.isInteger(seed)) throw new Error(`KEELSON_SEED must be an integer, not ${process.env.KEELSON_SEED}`);
  onTestFailed(() => console.error(`Repeat this run with KEELSON_SEED=${seed}`));

  let state = seed;
  const next = () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
  const int = (min: number, max: number) => min + Math.floor(next() * (max - min + 1));
  return { seed, next, int, pick: (choices) => choices[int(0, choices.length - 1)]! };
}

/** A DNS label that no other test uses. */
export function uniqueName(prefix = "test"): string {
  return `${prefix}-${randomBytes(4).toString("hex")}`;
}

/** Creates a namespace that no other test uses, and returns its name. */
export async function freshNamespace(plane: SharedControlPlane, prefix?: string): Promise<string> {
  const name = uniqueName(prefix);
  await plane.request("POST", "/api/v1/namespaces", { metadata: { name } });
  return name;
}

/** The folder that holds a real tool's programs, which `hack/tool` fetches or builds the first time. */
export async function toolFolder(name: string): Promise<string> {
  const { stdout } = await promisify(execFile)(fileURLToPath(new URL("../../../hack/tool", import.meta.url)), [name]);
  return stdout.trim();
}
