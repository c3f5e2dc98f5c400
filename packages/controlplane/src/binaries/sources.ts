import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { runToEnd } from "../host/daemon.ts";
import { compareVersions, MICROMAMBA, OLDEST_ETCD, versionIn, type Version } from "./versions.ts";

/** The programs that a control plane, or a person using one, needs. */
export type BinaryName = "etcd" | "kube-apiserver" | "kube-controller-manager" | "kubectl";

/** How far a download has come. The first report of each has no bytes; conda-forge gives no others. */
export interface DownloadProgress {
  /** The program that is being fetched. */
  readonly name: BinaryName;
  /** A URL, `conda-forge`, or `the Go proxy` for one that is built from source. */
  readonly from: string;
  /** How many bytes have come. */
  readonly bytes: number;
  /** How many there are in all, if the server says. */
  readonly totalBytes?: number;
}

/** The machine that the programs are for. */
export interface Host {
  readonly env: NodeJS.ProcessEnv;
  readonly platform: string;
  readonly arch: string;
}

/** One program to fetch into a scratch directory. */
export interface DownloadJob {
  readonly name: BinaryName;
  readonly version: Version;
  readonly host: Host;
  readonly scratch: string;
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: DownloadProgress) => void;
}

/** Installs the program's conda-forge package, and returns the directory that holds it and its companions. */
export async function fromConda(micromamba: string, job: DownloadJob, channel = "conda-forge"): Promise<string> {
  const { name, version, host, scratch, signal } = job;
  const kubernetes = `kubernetes-${name === "kubectl" ? "client" : "server"}=${version.join(".")}`;
  const spec = name === "etcd" ? `etcd>=${OLDEST_ETCD.join(".")}` : kubernetes;
  const [root, prefix] = [join(scratch, "root"), join(scratch, "env")];
  job.onProgress?.({ name, from: "conda-forge", bytes: 0 });
  // The programs are static, so need no dependencies. A root of our own keeps an interrupted run out of the user's.
  const flags = ["--yes", "--quiet", "--no-deps", "--root-prefix", root, "--prefix", prefix];
  await runToEnd(micromamba, ["create", ...flags, "--override-channels", "-c", channel, spec], host.env, signal);
  return join(prefix, "bin");
}

/**
 * `fromConda` for macOS, with a micromamba that is downloaded for the occasion. conda-forge skips some patch versions,
 * so the newest of the same minor version is taken.
 */
export async function fromCondaOnMac(job: DownloadJob): Promise<string> {
  const { host, scratch, signal } = job;
  if (host.arch !== "arm64") throw new Error("it builds Kubernetes for Apple silicon, but not for Intel Macs");
  const channel = "https://conda.anaconda.org/conda-forge";
  const platform = "osx-arm64";
  const file = join(scratch, MICROMAMBA.archive);
  await online(job, async (get) => {
    const response = await get(`${channel}/${platform}/${MICROMAMBA.archive}`);
    await download(job, response, file, "sha256", MICROMAMBA.sha256);
  });
  await runToEnd("tar", ["-xjf", file, "-C", scratch, "bin/micromamba"], process.env, signal);
  const env = { ...host.env, CONDA_SUBDIR: platform };
  return fromConda(
    join(scratch, "bin", "micromamba"),
    { ...job, version: job.version.slice(0, 2), host: { platform: host.platform, arch: host.arch, env } },
    host.env.KEELSON_MIRROR ? mirrored(channel, host) : undefined,
  );
}

/** Builds one of Kubernetes' programs from its Go module, and returns the directory that holds it. It takes minutes. */
export async function fromGoModule(go: string, job: DownloadJob): Promise<string> {
  const { name, version, host, scratch, signal } = job;
  job.onProgress?.({ name, from: "the Go proxy", bytes: 0 });
  const env = { ...host.env, CGO_ENABLED: "0", GOWORK: "off", GOFLAGS: "-mod=mod" };
  const run = (verb: string, ...args: string[]): Promise<string> =>
    runToEnd(go, [verb, "-C", scratch, ...args], env, signal);
  const found = await run("list", "-m", "-json", `k8s.io/kubernetes@v${version.join(".")}`);
  const { Version: tag, GoMod: file } = JSON.parse(found) as { Version: string; GoMod: string };
  // Kubernetes takes its other modules from folders that its own leaves out. Each is also published, as v0.MINOR.PATCH.
  const module = (await readFile(file, "utf8"))
    .replace(/^module .*/m, `module build\nrequire k8s.io/kubernetes ${tag}`)
    .replaceAll(/\.\/staging\/src\/(\S+)/g, `$1 ${tag.replace("v1.", "v0.")}`);
  await writeFile(join(scratch, "go.mod"), module);
  const flags = `-ldflags=-s -w -X k8s.io/component-base/version.gitVersion=${tag}`;
  await run("build", flags, "-o", name, `k8s.io/kubernetes/cmd/${name}`);
  return scratch;
}

/** Downloads the program from its makers, checks its checksum, and returns the directory that holds it. */
export function fromReleases(job: DownloadJob): Promise<string> {
  const { name, host } = job;
  const platform = [host.platform, { x64: "amd64", ppc64: "ppc64le" }[host.arch] ?? host.arch];
  // Kubernetes publishes no etcd, and its servers only for Linux.
  const published = name === "kubectl" || (name !== "etcd" && host.platform === "linux");
  return online(job, (get) =>
    published ? fromKubernetes(job, platform.join("/"), get) : fromEnvtest(job, platform.join("-"), get),
  );
}

type Get = (url: string) => Promise<import("undici").Response>;

function mirrored(url: string, { env }: Host): string {
  return env.KEELSON_MIRROR ? url.replace(/^https:\//, env.KEELSON_MIRROR.replace(/\/$/, "")) : url;
}

/** Lends `use` a way to fetch that follows the proxy settings and the mirror. */
async function online<Result>(job: DownloadJob, use: (get: Get) => Promise<Result>): Promise<Result> {
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  const dispatcher = new EnvHttpProxyAgent();
  try {
    return await use(async (address) => {
      const url = mirrored(address, job.host);
      const response = await fetch(url, { dispatcher, signal: job.signal }).catch((error: Error) => {
        throw new Error(`${url}: ${((error.cause ?? error) as Error).message}`, { cause: error });
      });
      if (!response.ok) throw new Error(`${url}: HTTP ${response.status}`);
      return response;
    });
  } finally {
    await dispatcher.destroy();
  }
}

async function fromKubernetes(job: DownloadJob, platform: string, get: Get): Promise<string> {
  const releases = "https://dl.k8s.io/release";
  const wanted = job.version.join(".");
  const tag =
    job.version.length === 3 ? `v${wanted}` : (await (await get(`${releases}/stable-${wanted}.txt`)).text()).trim();
  const url = `${releases}/${tag}/bin/${platform}/${job.name}`;
  const [checksum = ""] = (await (await get(`${url}.sha256`)).text()).split(/\s/);
  await download(job, await get(url), join(job.scratch, job.name), "sha256", checksum);
  return job.scratch;
}

interface EnvtestIndex {
  releases?: Record<string, Record<string, { hash: string; selfLink: string }>>;
}

// envtest is not released for every patch version, so the newest of the same minor version is taken.
async function fromEnvtest(job: DownloadJob, platform: string, get: Get): Promise<string> {
  const { parse } = await import("yaml");
  const url = "https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";
  const index = parse(await (await get(url)).text()) as EnvtestIndex | null;
  const minor = job.version.slice(0, 2);
  const [archive] = Object.entries(index?.releases ?? {})
    .filter(([tag]) => /^v[\d.]+$/.test(tag) && compareVersions(versionIn(tag) ?? [], minor) === 0)
    .sort(([a], [b]) => compareVersions(versionIn(b)!, versionIn(a)!))
    .flatMap(([tag, archives]) => archives[`envtest-${tag}-${platform}.tar.gz`] ?? []);
  if (!archive) throw new Error(`envtest has no release of Kubernetes ${minor.join(".")} for ${platform}`);

  const file = join(job.scratch, "envtest.tar.gz");
  await download(job, await get(archive.selfLink), file, "sha512", archive.hash);
  await runToEnd("tar", ["-xzf", file, "-C", job.scratch], process.env, job.signal);
  return join(job.scratch, "controller-tools", "envtest");
}

async function download(
  job: DownloadJob,
  response: Awaited<ReturnType<Get>>,
  file: string,
  algorithm: string,
  checksum: string,
): Promise<void> {
  const hash = createHash(algorithm);
  const totalBytes = Number(response.headers.get("content-length")) || undefined;
  const progress = { name: job.name, from: response.url.split("?")[0]!, bytes: 0, totalBytes };
  async function* counted(): AsyncGenerator<Uint8Array> {
    job.onProgress?.({ ...progress });
    for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      hash.update(chunk);
      progress.bytes += chunk.length;
      job.onProgress?.({ ...progress });
      yield chunk;
    }
  }
  await pipeline(counted, createWriteStream(file)).catch((error: Error) => {
    throw new Error(`${progress.from}: the download broke off (${error.message})`, { cause: error });
  });
  if (hash.digest("hex") !== checksum) throw new Error(`${progress.from} does not match its ${algorithm} checksum`);
}
