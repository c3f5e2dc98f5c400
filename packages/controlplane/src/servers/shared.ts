import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { BinaryOptions } from "../binaries/binaries.ts";
import { handleFor, sharedPaths, type ControlPlaneInfo, type SharedControlPlane } from "./handle.ts";
import { newDirectory, startIn } from "./start.ts";

/**
 * The control plane whose descriptor `KEELSON_CONTROL_PLANE` names. Without that variable, starts one that lasts as
 * long as this process, and sets the variable, so that later calls and child processes share it.
 *
 * @example
 * ```ts
 * const { kubeconfig } = await sharedControlPlane();
 * ```
 */
export async function sharedControlPlane(options: BinaryOptions = {}): Promise<SharedControlPlane> {
  const descriptor = process.env.KEELSON_CONTROL_PLANE;
  if (descriptor) return attach(descriptor, options.signal);

  // Set before the first await, so that a call made meanwhile waits for this control plane.
  const directory = newDirectory();
  process.env.KEELSON_CONTROL_PLANE = sharedPaths(directory).descriptor;
  try {
    return await attach((await startIn(directory, options)).descriptor);
  } catch (error) {
    delete process.env.KEELSON_CONTROL_PLANE;
    throw error;
  }
}

async function attach(descriptor: string, signal?: AbortSignal): Promise<SharedControlPlane> {
  while (isStarting(descriptor)) await sleep(100, undefined, { signal });
  try {
    const handle = handleFor(parse(await readFile(descriptor, "utf8")));
    await handle.request("GET", "/version");
    return handle;
  } catch (cause) {
    throw new Error(
      `KEELSON_CONTROL_PLANE is ${descriptor}, which is not a running control plane (${(cause as Error).message}). ` +
        "Unset it to have one started.",
      { cause },
    );
  }
}

// A control plane that fails to start, or whose process ends, loses its directory.
function isStarting(descriptor: string): boolean {
  const directory = dirname(descriptor);
  const ours = /^keelson-\w{6}$/.test(basename(directory)) && sharedPaths(directory).descriptor === descriptor;
  return ours && existsSync(directory) && !existsSync(descriptor);
}

// The file may be anything, a kubeconfig for one, and JSON.parse would quote it.
function parse(text: string): ControlPlaneInfo {
  try {
    const info = JSON.parse(text) as ControlPlaneInfo;
    if (info.authority.key && info.url) return info;
  } catch {}
  throw new Error("the file is not a control plane's descriptor");
}
