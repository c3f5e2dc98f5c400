// Finds the control plane's programs, in versions that suit each other. sources.ts downloads what is missing.
//
// A download is unpacked in a scratch directory and then renamed, so the cache never holds half of a program.
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { chmod, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { removeAtExit, runToEnd, serverEnvironment } from "../host/daemon.ts";
import {
  fromConda,
  fromCondaOnMac,
  fromGoModule,
  fromReleases,
  type BinaryName,
  type DownloadProgress,
  type Host,
  type DownloadJob,
} from "./sources.ts";
import {
  compareVersions,
  DEFAULT_KUBERNETES,
  OLDEST_ETCD,
  OLDEST_KUBERNETES,
  parseKubernetesVersion,
  versionIn,
  type Version,
} from "./versions.ts";

/** Which programs to use, and how to follow their download. */
export interface BinaryOptions {
  /** Such as `1.29` or `1.34.3`. Default: `KEELSON_KUBERNETES_VERSION`, else any supported one that is at hand. */
  readonly kubernetesVersion?: string;
  /** Called as a download begins and goes on. */
  readonly onProgress?: (progress: DownloadProgress) => void;
  /** Aborts a download. */
  readonly signal?: AbortSignal;
}

const NAMES: readonly BinaryName[] = ["kube-apiserver", "kube-controller-manager", "etcd", "kubectl"];

/**
 * The paths of these programs. Each comes from the first of: `KUBEBUILDER_ASSETS`, the cache, PATH, conda-forge where
 * `micromamba` is on PATH, and the official releases. macOS has no official kube-controller-manager, and gets
 * conda-forge's even without `micromamba`, or else one that Go builds. Downloads are safe to interrupt and to run twice at once.
 *
 * @example
 * ```ts
 * const { kubectl } = await resolveBinaries(["kubectl"], { kubernetesVersion: "1.34" });
 * ```
 */
export function resolveBinaries<Name extends BinaryName>(
  names: readonly Name[],
  options: BinaryOptions = {},
): Promise<Record<Name, string>> {
  return resolveFor(process, names, options);
}

/** `resolveBinaries`, for a given machine. */
export async function resolveFor<Name extends BinaryName>(
  host: Host,
  names: readonly Name[],
  options: BinaryOptions = {},
): Promise<Record<Name, string>> {
  if (host.platform === "win32") throw new Error("The local control plane needs Linux or macOS. On Windows, use WSL.");
  const setting = options.kubernetesVersion ?? host.env.KEELSON_KUBERNETES_VERSION;
  let wanted = setting ? parseKubernetesVersion(setting) : undefined;
  const paths: Partial<Record<BinaryName, string>> = {};

  const unknown = names.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw new Error(`${unknown} is not one of ${NAMES.join(", ")}`);

  for (const name of NAMES.filter((known) => (names as readonly string[]).includes(known))) {
    const { path, version } = await find(name, wanted, host, options);
    paths[name] = path;
    // The rest must suit the API server. Those of the default's minor version are then still found in the cache.
    const minor = name === "kube-apiserver" ? version?.slice(0, 2) : undefined;
    if (minor && compareVersions(DEFAULT_KUBERNETES, minor) !== 0) wanted ??= minor;
    options.signal?.throwIfAborted();
  }
  return paths as Record<Name, string>;
}

async function find(
  name: BinaryName,
  wanted: Version | undefined,
  host: Host,
  options: BinaryOptions,
): Promise<{ path: string; version?: Version }> {
  const { env } = host;
  const tried: string[] = [];
  const suitable = async (directories: string | undefined): Promise<{ path: string; version: Version } | undefined> => {
    for (const path of programsIn(directories, name)) {
      const args = name === "kubectl" ? ["version", "--client"] : ["--version"];
      const version = await runToEnd(path, args, serverEnvironment(), AbortSignal.timeout(30_000)).then(
        versionIn,
        () => undefined,
      );
      if (version && suits(name, version, wanted)) return { path, version };
      tried.push(`${path} ${version ? `is version ${version.join(".")}` : "does not run"}`);
    }
    return undefined;
  };

  const version = wanted ?? DEFAULT_KUBERNETES;
  const cache = join(cacheDirectory(env), `kubernetes-${version.join(".")}-${host.platform}-${host.arch}`);
  const cached = { path: join(cache, name) };
  const local =
    (await suitable(env.KUBEBUILDER_ASSETS)) ?? (existsSync(cached.path) ? cached : await suitable(env.PATH));
  if (local) return local;

  const [micromamba] = programsIn(env.PATH, "micromamba");
  const sources: [string, (job: DownloadJob) => Promise<string>][] = [];
  // Kubernetes publishes it only for Linux, and envtest's releases leave it out.
  const unreleased = name === "kube-controller-manager" && host.platform === "darwin";
  if (micromamba) sources.push(["conda-forge", (job) => fromConda(micromamba, job)]);
  else if (!unreleased) tried.push("conda-forge: micromamba is not on PATH");
  sources.push(unreleased ? ["conda-forge", fromCondaOnMac] : ["official releases", fromReleases]);
  const [go] = unreleased ? programsIn(env.PATH, "go") : [];
  if (go) sources.push(["the Go proxy", (job) => fromGoModule(go, job)]);

  for (const [label, source] of sources) {
    try {
      options.signal?.throwIfAborted();
      await install(cache, name, (scratch) => source({ ...options, name, version, host, scratch }));
      return cached;
    } catch (error) {
      options.signal?.throwIfAborted();
      tried.push(`${label}: ${(error as Error).message}`);
    }
  }
  throw new Error(
    `Cannot get ${name} for Kubernetes ${version.join(".")} on ${host.platform}/${host.arch}:\n` +
      tried.map((line) => `  - ${line}\n`).join("") +
      "Put it on PATH, or in a directory that KUBEBUILDER_ASSETS names." +
      (unreleased
        ? " With Go on PATH, keelson builds it. " + "To do without garbage collection, pass controllerManager: false."
        : ""),
  );
}

function suits(name: BinaryName, version: Version, wanted: Version | undefined): boolean {
  if (name === "etcd") return compareVersions(version, OLDEST_ETCD) >= 0;
  if (wanted) return compareVersions(version, wanted) === 0;
  // kubectl supports servers one minor version ahead of it.
  return compareVersions(version, name === "kubectl" ? [1, DEFAULT_KUBERNETES[1]! - 1] : OLDEST_KUBERNETES) >= 0;
}

// A program enters the cache by one rename, so whatever is there is whole, and a race has two winners.
async function install(cache: string, name: BinaryName, fetch: (scratch: string) => Promise<string>): Promise<void> {
  await mkdir(cache, { recursive: true });
  const scratch = await mkdtemp(join(cache, "partial-"));
  const cancelRemoval = removeAtExit(scratch);
  try {
    const directory = await fetch(scratch);
    const fetched = NAMES.filter((program) => existsSync(join(directory, program)));
    if (!fetched.includes(name)) throw new Error(`the package holds no ${name}`);
    for (const program of fetched) {
      if (existsSync(join(cache, program))) continue;
      await chmod(join(directory, program), 0o755);
      await rename(join(directory, program), join(cache, program));
    }
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
    cancelRemoval();
  }
}

function cacheDirectory(env: NodeJS.ProcessEnv): string {
  return resolve(env.KEELSON_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "keelson"));
}

function programsIn(directories: string | undefined, name: string): string[] {
  const paths = (directories ?? "")
    .split(delimiter)
    .filter(Boolean)
    .map((directory) => resolve(directory, name));
  return [...new Set(paths)].filter((path) => {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  });
}
