import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { resolveFor } from "../../src/binaries/binaries.ts";
import { MICROMAMBA } from "../../src/binaries/versions.ts";
import type { DownloadProgress } from "../../src/index.ts";
import { long } from "../support.ts";

const CHANNEL = "/conda.anaconda.org/conda-forge";
const digest = (algorithm: string, content: string | Buffer) => createHash(algorithm).update(content).digest("hex");
const read = (path: string) => readFileSync(path, "utf8");

/** A machine with nothing installed, whose only way out is a local server laid out as the official sites are. */
async function machine(platform = "linux", arch = "x64") {
  const root = mkdtempSync(join(tmpdir(), "keelson-binaries-"));
  const files = new Map<string, string | Buffer | ((response: ServerResponse) => void)>();
  const asked: string[] = [];
  const server = createServer(({ url }, response) => {
    asked.push(url!);
    const file = files.get(url!);
    if (typeof file === "function") file(response);
    else response.writeHead(file ? 200 : 404, { "content-length": file?.length ?? 0 }).end(file);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(root, { recursive: true });
  });
  const env: NodeJS.ProcessEnv = {
    PATH: join(root, "path"),
    KUBEBUILDER_ASSETS: join(root, "assets"),
    KEELSON_CACHE_DIR: join(root, "cache"),
    KEELSON_MIRROR: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
  };

  function script(file: string, body: string) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    return join(root, file);
  }
  function release(name: string, tag = "v1.34.3") {
    const path = `/dl.k8s.io/release/${tag}/bin/${platform}/${arch === "x64" ? "amd64" : arch}/${name}`;
    files.set(path, `${name} ${tag}`).set(`${path}.sha256`, digest("sha256", `${name} ${tag}`));
    return path;
  }
  function envtest(...tags: string[]) {
    const releases = tags.map((tag) => {
      for (const name of ["etcd", "kube-apiserver", "kubectl"]) script(`controller-tools/envtest/${name}`, `# ${tag}`);
      const archive = execFileSync("tar", ["-czf", "-", "-C", root, "controller-tools"]);
      const file = `envtest-${tag}-${platform}-${arch}.tar.gz`;
      files.set(`/github.com/${file}`, archive);
      return [tag, { [file]: { hash: digest("sha512", archive), selfLink: `https://github.com/${file}` } }];
    });
    const index = "/raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml";
    files.set(index, JSON.stringify({ releases: Object.fromEntries(releases) }));
  }
  /** Publishes this script as macOS's micromamba, and pins its checksum for the test. */
  function micromamba(body: string) {
    script("bin/micromamba", body);
    const archive = execFileSync("tar", ["-cjf", "-", "-C", root, "bin/micromamba"]);
    files.set(`${CHANNEL}/osx-arm64/${MICROMAMBA.archive}`, archive);
    const pin = vi.spyOn(MICROMAMBA, "sha256", "get").mockReturnValue(digest("sha256", archive));
    onTestFinished(() => pin.mockRestore());
  }
  /** Publishes kubernetes-server for macOS in these versions. */
  function conda(...versions: string[]) {
    const packages = versions.map((version) => {
      const index = { name: "kubernetes-server", version, build: "0", build_number: 0, depends: [] };
      const paths = ["bin/kube-apiserver", "bin/kube-controller-manager"];
      for (const path of paths) script(`package/${path}`, `echo Kubernetes v${version}`);
      mkdirSync(join(root, "package/info"), { recursive: true });
      writeFileSync(join(root, "package/info/index.json"), JSON.stringify(index));
      writeFileSync(join(root, "package/info/files"), paths.join("\n"));
      const archive = execFileSync("tar", ["-cjf", "-", "-C", join(root, "package"), "info", "bin"]);
      const file = `kubernetes-server-${version}-0.tar.bz2`;
      files.set(`${CHANNEL}/osx-arm64/${file}`, archive);
      return [file, { ...index, size: archive.length, sha256: digest("sha256", archive) }];
    });
    files.set(`${CHANNEL}/osx-arm64/repodata.json`, JSON.stringify({ packages: Object.fromEntries(packages) }));
    files.set(`${CHANNEL}/noarch/repodata.json`, JSON.stringify({ packages: {} }));
  }
  const cached = () => readdirSync(join(root, "cache")).flatMap((entry) => readdirSync(join(root, "cache", entry)));
  return { host: { env, platform, arch }, files, asked, script, release, envtest, micromamba, conda, cached };
}

test("KUBEBUILDER_ASSETS comes before the cache, and the cache before PATH", async () => {
  const { host, script, release } = await machine();
  release("kubectl");
  const downloaded = await resolveFor(host, ["kubectl"]);
  script("path/kubectl", "echo v1.33.0");
  expect(await resolveFor(host, ["kubectl"])).toEqual(downloaded);
  const kubectl = script("assets/kubectl", "echo v1.35.0");
  expect(await resolveFor(host, ["kubectl"])).toEqual({ kubectl });
});

test("a program on PATH is used only if its version suits", async () => {
  const { host, script } = await machine();
  const kubectl = script("path/kubectl", "echo Client Version: v1.33.2");
  script("path/etcd", "echo etcd Version: 3.3.25");
  expect(await resolveFor(host, ["kubectl"])).toEqual({ kubectl });
  await expect(resolveFor(host, ["etcd"])).rejects.toThrow("etcd is version 3.3.25");
  host.env.KEELSON_KUBERNETES_VERSION = "1.29";
  await expect(resolveFor(host, ["kubectl"])).rejects.toThrow(/for Kubernetes 1\.29.*\n.*kubectl is version 1\.33\.2/);
});

test("a missing controller manager is fetched to match the API server that is there", async () => {
  const { host, script, release, files } = await machine();
  script("assets/kube-apiserver", "echo Kubernetes v1.31.0");
  files.set("/dl.k8s.io/release/stable-1.31.txt", "v1.31.9\n");
  release("kube-controller-manager", "v1.31.9");
  const paths = await resolveFor(host, ["kube-controller-manager", "kube-apiserver"]);
  expect(read(paths["kube-controller-manager"])).toBe("kube-controller-manager v1.31.9");
});

test("two downloads at once both succeed and report progress, and a third asks for nothing", async () => {
  const { host, release, asked, cached } = await machine();
  release("kubectl");
  const reports: DownloadProgress[] = [];
  const results = await Promise.all([
    resolveFor(host, ["kubectl"], { onProgress: (p) => reports.push(p) }),
    resolveFor(host, ["kubectl"]),
  ]);
  expect(results.map(({ kubectl }) => read(kubectl))).toEqual(["kubectl v1.34.3", "kubectl v1.34.3"]);
  expect([reports[0]!.bytes, reports.at(-1)]).toMatchObject([0, { name: "kubectl", bytes: 15, totalBytes: 15 }]);
  asked.length = 0;
  await resolveFor(host, ["kubectl"]);
  expect([asked, cached()]).toEqual([[], ["kubectl"]]);
});

test("a download that is corrupt, cut short or cancelled leaves nothing in the cache", async () => {
  const { host, release, files, cached } = await machine();
  const path = release("kubectl");
  files.set(path, "something else");
  await expect(resolveFor(host, ["kubectl"])).rejects.toThrow("does not match its sha256 checksum");
  files.set(path, (response) => response.write("kub", () => response.destroy()));
  await expect(resolveFor(host, ["kubectl"])).rejects.toThrow("Cannot get kubectl");
  files.set(path, (response) => response.write("kub"));
  const cancel = new AbortController();
  const onProgress = () => cancel.abort(new Error("enough"));
  await expect(resolveFor(host, ["kubectl"], { signal: cancel.signal, onProgress })).rejects.toThrow(/^enough$/);
  expect(cached()).toEqual([]);
});

test("macOS gets envtest's newest release of the minor version", async () => {
  const { host, envtest } = await machine("darwin", "arm64");
  envtest("v1.34.2", "v1.34.10", "v1.35.0", "v1.34.11-rc.0");
  expect(Object.values(await resolveFor(host, ["etcd", "kube-apiserver"])).map(read)).toEqual([
    expect.stringContaining("v1.34.10"),
    expect.stringContaining("v1.34.10"),
  ]);
});

test("macOS without micromamba gets every server, and downloads them once", async () => {
  const { host, envtest, micromamba, asked, cached } = await machine("darwin", "arm64");
  envtest("v1.34.1");
  micromamba(`PATH=/usr/bin:/bin; asked="$CONDA_SUBDIR $*"
    until [ "$1" = --prefix ]; do shift; done
    mkdir -p "$2/bin"; echo "$asked" >"$2/bin/kube-controller-manager"`);
  const names = ["etcd", "kube-apiserver", "kube-controller-manager"] as const;
  const paths = await resolveFor(host, names);
  expect(read(paths["kube-controller-manager"])).toMatch(
    /^osx-arm64 create .* -c http:\/\/127\.0\.0\.1:\d+\/conda\.anaconda\.org\/conda-forge kubernetes-server=1\.34\n$/,
  );
  asked.length = 0;
  expect(await resolveFor(host, names)).toEqual(paths);
  expect([asked, cached().sort()]).toEqual([[], [...names, "kubectl"]]);
});

test("a micromamba that does not match its pinned checksum is refused", async () => {
  const { host, files, cached } = await machine("darwin", "arm64");
  files.set(`${CHANNEL}/osx-arm64/${MICROMAMBA.archive}`, "something else");
  await expect(resolveFor(host, ["kube-controller-manager"])).rejects.toThrow(/does not match its sha256 checksum/);
  expect(cached()).toEqual([]);
});

test("an Intel Mac has Go build the controller manager, with Kubernetes' other modules in their published versions", async () => {
  const { host, script, asked } = await machine("darwin", "x64");
  const theirs = script("go.mod", "module k8s.io/kubernetes\nreplace k8s.io/api => ./staging/src/k8s.io/api");
  script(
    "path/go",
    `[ "$1" = list ] && exec /bin/echo '{"Version":"v1.34.3","GoMod":"${theirs}"}'
     cd "$3" && { /bin/cat go.mod; echo "$@"; } >"$6"`,
  );
  const { "kube-controller-manager": built } = await resolveFor(host, ["kube-controller-manager"]);
  expect(read(built)).toContain("require k8s.io/kubernetes v1.34.3\nreplace k8s.io/api => k8s.io/api v0.34.3\n");
  expect(read(built)).toMatch(/gitVersion=v1.34.3 .* k8s.io\/kubernetes\/cmd\/kube-controller-manager/);
  expect(asked).toEqual([]);
});

test("an Intel Mac without Go is told to install it, and downloads nothing", async () => {
  const { host, asked } = await machine("darwin", "x64");
  await expect(resolveFor(host, ["kube-controller-manager"])).rejects.toThrow(
    /not for Intel Macs\n.*KUBEBUILDER_ASSETS.*With Go on PATH.*controllerManager: false/,
  );
  expect(asked).toEqual([]);
});

test.runIf(long)(
  "a real micromamba gives macOS the newest controller manager of the API server's minor version",
  async () => {
    const { host, script, micromamba, conda } = await machine("darwin", "arm64");
    const real = execFileSync("sh", ["-c", "command -v micromamba"], { encoding: "utf8" }).trim();
    micromamba(`HOME="\${0%/*}" exec '${real}' "$@"`);
    conda("1.33.2", "1.33.10", "1.34.1");
    script("assets/kube-apiserver", "echo Kubernetes v1.33.0");
    const paths = await resolveFor(host, ["kube-apiserver", "kube-controller-manager"]);
    expect(execFileSync(paths["kube-controller-manager"], { encoding: "utf8" })).toBe("Kubernetes v1.33.10\n");
  },
  60_000,
);

test("when conda-forge fails the releases are tried, and the error has both reasons", async () => {
  const { host, script, release } = await machine();
  script("path/micromamba", "echo nothing provides it >&2; exit 1");
  await expect(resolveFor(host, ["kubectl"])).rejects.toThrow(/nothing provides it\n.*kubectl\.sha256: HTTP 404/);
  release("kubectl");
  expect(read((await resolveFor(host, ["kubectl"])).kubectl)).toBe("kubectl v1.34.3");
});

test.each(["1.28", "latest", "1", "1.34/../x"])("the version %s is refused", async (kubernetesVersion) => {
  const { host } = await machine();
  await expect(resolveFor(host, ["etcd"], { kubernetesVersion })).rejects.toThrow("give 1.29 or later");
});
