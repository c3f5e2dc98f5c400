// Assembles images with crane, which needs no Docker engine.
import { chmod, cp, mkdtemp } from "node:fs/promises";
import { basename, join } from "node:path";
import { runToEnd, toolFolder } from "../../packages/controlplane/test/support.ts";

export async function crane(...args: string[]): Promise<string> {
  return runToEnd(join(await toolFolder("crane"), "crane"), args, process.env);
}

/** Makes a layer in `directory`. The keys are paths in the image, and the values are files or folders here. */
export async function filesLayer(directory: string, files: Record<string, string>): Promise<string> {
  const folder = await mkdtemp(join(directory, "layer-"));
  await chmod(folder, 0o755);
  for (const [to, from] of Object.entries(files)) {
    await cp(from, join(folder, to), { recursive: true, dereference: true });
  }
  await runToEnd("tar", ["-cf", `${folder}.tar`, "-C", folder, "."], process.env);
  return `${folder}.tar`;
}

/** This machine's Node and its libraries, where no registry has `node:24-slim`. */
export async function nodeLayer(directory: string): Promise<string> {
  const linked = await runToEnd("ldd", [process.execPath], process.env);
  const libraries = [...linked.matchAll(/^\s*(\S+)(?: => (.+))? \(0x/gm)]
    .filter(([, name, path]) => path ?? name!.startsWith("/"))
    .map(([, name, path]): [string, string] => (path ? [`usr/lib/${basename(name!)}`, path] : [name!, name!]));
  return filesLayer(directory, { "usr/bin/node": process.execPath, ...Object.fromEntries(libraries) });
}
