import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { cp, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** The parts of a package.json that matter here. */
export interface PackageJson {
  readonly version?: string;
  readonly files?: readonly string[];
  readonly engines?: Readonly<Record<string, string>>;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly devDependencies?: Readonly<Record<string, string>>;
}

/** How a new project depends on keelson. */
export interface Dependency {
  /** What package.json says. */
  readonly specifier: string;
  readonly isGit?: boolean;
  /** The same git source at the commit that is installed, if a lockfile says which that is. */
  readonly pinned?: string;
  /** The tarball that the project keeps a copy of, so that it and its image need nothing outside it. */
  readonly vendored?: { readonly path: string; read(): Promise<Uint8Array> };
}

/** The directory of the keelson that is running. */
export function ownRoot(): string {
  return resolve(fileURLToPath(new URL("../../../..", import.meta.url)));
}

/** A directory's package.json, or an empty one. */
export function packageIn(directory: string): PackageJson {
  const path = join(directory, "package.json");
  return existsSync(path) ? (JSON.parse(readFileSync(path, "utf8")) as PackageJson) : {};
}

/**
 * How to depend on the keelson in `root`: the way that it was installed. Where nothing records that, as for a checkout
 * or npm's global folder, it is packed: a package of the same name in a registry might be another.
 */
export function dependencyOn(root: string): Dependency {
  const { version } = packageIn(root);
  const path = `vendor/keelson-${version}.tgz`;
  const vendor = (read: () => Promise<Uint8Array>): Dependency => ({
    specifier: `file:${path}`,
    vendored: { path, read },
  });

  for (
    let at = root.indexOf(`${sep}node_modules${sep}`);
    at >= 0;
    at = root.indexOf(`${sep}node_modules${sep}`, at + 1)
  ) {
    const installer = root.slice(0, at);
    const { dependencies, devDependencies } = packageIn(installer);
    const specifier = dependencies?.keelson ?? devDependencies?.keelson;
    if (specifier === undefined) continue;
    if (
      /^(?:git[+:@]|github:|gitlab:|bitbucket:)|^https?:.*\.git(?:#|$)|^\w[\w.-]*\/[\w.-]+(?:#|$)(?<!\.tgz)/.test(
        specifier,
      )
    ) {
      return { specifier, isGit: true, pinned: lockedIn(installer) };
    }
    if (/^(?:https?|npm):/.test(specifier)) return { specifier };
    if (!/[:/]|\.tgz$/.test(specifier)) return { specifier: `^${version}` };
    const tarball = resolve(installer, specifier.replace(/^file:/, ""));
    if (/\.(?:tgz|tar\.gz)$/.test(tarball) && existsSync(tarball)) return vendor(() => readFile(tarball));
  }
  return vendor(() => pack(root));
}

function lockedIn(directory: string): string | undefined {
  const read = (name: string): string =>
    existsSync(join(directory, name)) ? readFileSync(join(directory, name), "utf8") : "";
  const byPnpm = /^ {2}'?keelson@(\S+?)'?:$/m.exec(read("pnpm-lock.yaml"));
  return (byPnpm ?? /"node_modules\/keelson": \{[^}]*?"resolved": "([^"]+)"/.exec(read("package-lock.json")))?.[1];
}

/** Packs a copy, so that a checkout is left as it is. Packing a checkout builds it. */
async function pack(root: string): Promise<Uint8Array> {
  const copy = await mkdtemp(join(tmpdir(), "keelson-pack-"));
  try {
    const isCheckout = existsSync(join(root, "tsconfig.build.json"));
    const wanted = isCheckout
      ? /^(?:bin|docs|e2e|examples|hack|packages|.*\.md|LICENSE|package\.json|tsconfig.*)$/
      : /^(?!node_modules$)/;
    for (const name of (await readdir(root)).filter((each) => wanted.test(each))) {
      await cp(join(root, name), join(copy, name), {
        recursive: true,
        filter: (path) => basename(path) !== "node_modules",
      });
    }
    if (isCheckout) await symlink(join(root, "node_modules"), join(copy, "node_modules"));
    else
      await writeFile(join(copy, "package.json"), JSON.stringify({ ...packageIn(root), scripts: undefined }, null, 2));
    const { stdout } = await promisify(execFile)("npm", ["pack", "--loglevel=error"], {
      cwd: copy,
      maxBuffer: 64 << 20,
    });
    return await readFile(join(copy, stdout.trim().split("\n").at(-1)!));
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
}
