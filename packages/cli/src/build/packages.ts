// Installed packages, as Node finds them.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, sep } from "node:path";

/** What the command reads of a package.json. */
export interface PackageManifest {
  readonly name?: string;
  readonly description?: string;
  readonly author?: string | { readonly name?: string };
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly devDependencies?: Readonly<Record<string, string>>;
  readonly optionalDependencies?: Readonly<Record<string, string>>;
  readonly peerDependencies?: Readonly<Record<string, string>>;
  readonly peerDependenciesMeta?: Readonly<Record<string, unknown>>;
}

/** Whether `path` is `folder` or lies in it. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** `folder` and each folder above it. */
export function upFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...upFrom(dirname(folder))];
}

/** The package in node_modules that a file belongs to. */
export function installedPackageOf(file: string): { readonly name: string; readonly folder: string } | undefined {
  const match = /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(file);
  return match ? { name: match[1]!, folder: match[0] } : undefined;
}

/** The package.json that governs the files of `folder`. */
export function nearestManifest(folder: string): string | undefined {
  return upFrom(folder)
    .map((each) => join(each, "package.json"))
    .find((path) => existsSync(path));
}

/** Reads a package.json. One that is absent says nothing. */
export function readManifest(path: string | undefined): PackageManifest {
  if (path === undefined || !existsSync(path)) return {};
  const text = new TextDecoder().decode(readFileSync(path));
  try {
    return (JSON.parse(text) ?? {}) as PackageManifest;
  } catch (cause) {
    const problem = text.includes("\0") ? "save it as UTF-8" : (cause as Error).message;
    throw new Error(`${path} is not JSON that Node can read: ${problem}.`, { cause });
  }
}

/** The name of the package that an import names. */
export function packageNameOf(specifier: string): string {
  return /^(@[^/]+\/)?[^/]*/.exec(specifier)![0];
}

/** The packages that a bundle carries whole, with all that they depend on. */
export class WholePackages {
  /** The real folder of each, and why it was taken, unless another needs it. */
  readonly folders = new Map<string, string | undefined>();
  /** The symbolic links by which Node finds them, and where each leads. */
  readonly links = new Map<string, string>();

  /** Takes the package in a real folder. */
  add(folder: string, reason?: string): void {
    if (this.folders.has(folder)) return;
    this.folders.set(folder, reason);
    const manifest = readManifest(join(folder, "package.json"));
    const { dependencies, optionalDependencies, peerDependencies, peerDependenciesMeta } = manifest;
    const needed = { ...dependencies, ...optionalDependencies, ...peerDependencies, ...peerDependenciesMeta };
    for (const name of Object.keys(needed)) if (!name.startsWith("@types/")) this.addByName(name, folder);
  }

  /** Takes the package that code in the folder `from` finds by this name, and gives its folder if there is one. */
  addByName(name: string, from: string, reason?: string): string | undefined {
    const path = upFrom(from)
      .map((each) => join(each, "node_modules", name))
      .find((each) => existsSync(each));
    if (path === undefined) return undefined;
    const folder = realpathSync(path);
    if (folder !== path) this.links.set(path, folder);
    this.add(folder, reason);
    return folder;
  }

  /** Whether a file is in one of them. */
  holds(file: string): boolean {
    const installed = installedPackageOf(file);
    if (installed) return this.folders.has(installed.folder);
    return upFrom(file).some((folder) => this.folders.has(folder));
  }
}
