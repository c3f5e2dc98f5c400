// A user's project, as the commands see it. Its code never runs in the command's own process, but in loader.ts.
import { fork } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { extname, join, resolve } from "node:path";
import type { DeploymentOptions, Manifest } from "@keelson/manifests";
import { UsageError } from "../command.ts";

/** What the loader is asked for. */
export interface LoadRequest {
  readonly file: string;
  /** The function of `keelson/manifests` to call with the operator and `options`. */
  readonly generator: "operatorManifests" | "helmChart" | "olmBundle";
  readonly options: DeploymentOptions;
}

/** What the loader answers. `usage` marks a mistake in how it was called, rather than in the code. */
export type LoadReply = { readonly generated: unknown } | { readonly error: string; readonly usage: boolean };

/** The path of a project's `src/operator.ts`, which must exist. */
export function operatorFile(directory: string): string {
  const file = join(directory, "src", "operator.ts");
  if (existsSync(file)) return file;
  throw new Error(`There is no ${file}. Run this in an operator's directory, or make one with keelson init DIR.`);
}

/**
 * The manifests of the operator in `directory`. Its code runs in a process of its own: so it is read afresh each time,
 * with the project's own copy of keelson, and nothing that it prints or leaves running gets in the way.
 */
export function loadManifests(
  directory: string,
  options: DeploymentOptions,
  signal?: AbortSignal,
): Promise<Manifest[]> {
  return generate(directory, "operatorManifests", options, signal);
}

/** The loader has none of this process's streams, and reads the configuration more than once. */
function refusePipe(file: string | undefined): void {
  if (file === undefined || !existsSync(file)) return;
  if (!/^\/dev\/(stdin$|fd\/)/.test(file) && !statSync(file).isFIFO()) return;
  throw new UsageError(`--config cannot read from a stream such as ${file}. Save the settings in a file.`);
}

/** As `loadManifests`, for any format. */
export async function generate<T>(
  directory: string,
  generator: LoadRequest["generator"],
  options: DeploymentOptions,
  signal?: AbortSignal,
): Promise<T> {
  refusePipe(options.configFile);
  const request: LoadRequest = { file: resolve(operatorFile(directory)), generator, options };
  const loader = new URL(`loader${extname(import.meta.url)}`, import.meta.url);
  return new Promise((resolve, reject) => {
    const child = fork(loader, { stdio: ["ignore", 2, 2, "ipc"], execArgv: [], signal, killSignal: "SIGKILL" });
    child.on("error", reject);
    child.once("close", (code, ending) =>
      reject(new Error(`${request.file} exited (${ending ?? code}) while it loaded.`)),
    );
    child.once("message", (reply: LoadReply) => {
      child.kill("SIGKILL");
      if ("error" in reply) reject(reply.usage ? new UsageError(reply.error) : new Error(reply.error));
      else resolve(reply.generated as T);
    });
    child.send(request);
  });
}
