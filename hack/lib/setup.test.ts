import { execFile, execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";

/** A machine with Node 20, a micromamba that has nothing, and a local server laid out as nodejs.org is. */
async function machine({ corrupt = false } = {}) {
  const home = mkdtempSync(join(tmpdir(), "keelson setup "));
  const script = (directory: string, name: string, body: string) => {
    mkdirSync(join(home, directory), { recursive: true });
    writeFileSync(join(home, directory, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  };
  script("path", "node", "echo v20.1.0");
  script("path", "micromamba", "exit 1");
  script("release/bin", "node", "echo v22.19.7");
  const archive = execFileSync("tar", ["-czf", "-", "-C", home, "release"]);
  const name = `node-v22.19.7-${process.platform}-${process.arch}.tar.gz`;
  const files: Record<string, string | Buffer> = {
    "/nodejs.org/dist/index.tab": "version\tdate\nv22.190.0\t-\nv22.19.7\t-\nv22.19.0\t-\n",
    "/nodejs.org/dist/v22.19.7/SHASUMS256.txt": `${createHash("sha256").update(archive).digest("hex")}  ${name}\n`,
    [`/nodejs.org/dist/v22.19.7/${name}`]: corrupt ? archive.subarray(1) : archive,
  };
  const server = createServer(({ url }, response) => response.writeHead(files[url!] ? 200 : 404).end(files[url!]));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    rmSync(home, { recursive: true });
  });

  const env = {
    PATH: `${join(home, "path")}:${process.env.PATH}`,
    HOME: home,
    KEELSON_MIRROR: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    root: join(import.meta.dirname, "../.."),
  };
  const shell = async (commands: string, KEELSON_NODE_VERSION = "22.19") => {
    const args = ["-euo", "pipefail", "-c", `. "$root/hack/lib/setup.sh"; ${commands}`];
    return (await promisify(execFile)("bash", args, { cwd: home, env: { ...env, KEELSON_NODE_VERSION } })).stdout;
  };
  return { home, script, shell, cached: () => readdirSync(join(home, ".cache/keelson")) };
}

test("a new enough Node on PATH is used", async () => {
  const { script, shell } = await machine();
  script("path", "node", "echo v22.20.1");
  expect(await shell("use_node; node", "")).toBe("v22.20.1\n");
  expect(await shell("use_node; node", "22")).toBe("v22.20.1\n");
});

test("otherwise the official release is fetched, and of two at once one copy is kept", async () => {
  const { shell, cached } = await machine();
  expect(await Promise.all([shell("use_node; node"), shell("use_node; node")])).toEqual(["v22.19.7\n", "v22.19.7\n"]);
  expect(cached()).toEqual(["node-22.19", expect.stringMatching(/^node-22\.19\.\w{6}$/)]);
});

test("a release that does not match its checksum is refused, and leaves nothing", async () => {
  const { shell, cached } = await machine({ corrupt: true });
  await expect(shell("use_node")).rejects.toThrow("does not match its checksum");
  expect(cached()).toEqual([]);
});

test.each(["20", "22.18", "lts"])("Node %s is refused", async (version) => {
  await expect((await machine()).shell("use_node", version)).rejects.toThrow("give 22.19 or later");
});

test("a lock admits one at a time, and a dead holder's is taken over", async () => {
  const { home, shell } = await machine();
  symlinkSync(execFileSync("sh", ["-c", "printf $$"]), join(home, "lock"));
  const hold = () => shell(`locked "$HOME/lock" sh -c 'echo in >>log; sleep 0.1; echo out >>log'`);
  await Promise.all([hold(), hold()]);
  expect(readFileSync(join(home, "log"), "utf8")).toBe("in\nout\nin\nout\n");
});
