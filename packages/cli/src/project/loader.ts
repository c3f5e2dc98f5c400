// The process in which `loadManifests` runs a project's code.
import { createRequire, enableCompileCache } from "node:module";
import { dirname, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Operator } from "@keelson/manager";
import type { LoadReply, LoadRequest } from "./project.ts";

async function load({ file, generator, options }: LoadRequest): Promise<unknown> {
  let library: string;
  try {
    library = createRequire(file).resolve("keelson/manifests");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_INVALID_PACKAGE_CONFIG") throw error;
    const message = `keelson is not installed in ${dirname(dirname(file))}. Run npm install there.`;
    throw Object.assign(new Error(message), { exitCode: 2 });
  }
  const { default: operator } = (await import(pathToFileURL(file).href)) as { default?: Operator };
  if (typeof operator?.setup !== "function") {
    throw new Error(`${shown(file)} must end in export default defineOperator({ name, setup }).`);
  }
  const manifests = (await import(pathToFileURL(library).href)) as Record<
    string,
    (operator: Operator, options: object) => unknown
  >;
  return manifests[generator]!(operator, options);
}

function shown(path: string): string {
  return relative(".", path);
}

/** A stack begins with the message, which may quote a URL that is no path. */
function pathOf(url: string): string {
  try {
    return fileURLToPath(url);
  } catch {
    return url;
  }
}

/** An error's message with, in place of its stack, the one place in the project that it points at. */
function describe(error: unknown, { file }: LoadRequest): string {
  if (!(error instanceof Error)) return String(error);
  const stack = (error.stack ?? "").replaceAll(/file:\/\/\/\S+(?=:\d)/g, pathOf);
  // Before a syntax error's message, Node puts the place and the line itself.
  const excerpt = /^(\/.*:\d+)\n([^]*?)\n+\w*Error\b/.exec(stack);
  if (excerpt?.[2]!.includes("\0")) return `${shown(excerpt[1]!)}: this is not UTF-8 text. Save the file as UTF-8.`;
  if (excerpt) return `${shown(excerpt[1]!)}: ${error.message}\n${excerpt[2]}`;
  const project = dirname(dirname(file));
  const places = [...stack.matchAll(/^ +at (?:.*? \(|async )?(\/.*:\d+):\d+\)?$/gm)].map((match) => match[1]!);
  const place = places.find(
    (path) => path.startsWith(`${project}/`) && !path.includes("/node_modules/", project.length),
  );
  return place ? `${shown(place)}: ${error.message}` : error.message;
}

enableCompileCache();
process.once("disconnect", () => process.exit(1));
process.once("message", (request: LoadRequest) => {
  const reply = (message: LoadReply): void => void process.send!(message);
  const fail = (error: unknown): void =>
    reply({ error: describe(error, request), usage: (error as { exitCode?: number } | null)?.exitCode === 2 });
  process.on("uncaughtException", fail);
  // From here on only the project's own work keeps this process alive, so an await that can never end is noticed.
  process.channel?.unref();
  load(request).then((generated) => reply({ generated }), fail);
});
