// A throwaway PostgreSQL server on loopback, for the demo and the tests. It asks every client for a password.
import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, globSync } from "node:fs";
import { chown, mkdtemp, realpath, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { freePort } from "keelson/controlplane";
import { Client } from "pg";
import type { Login } from "../src/server.ts";

const run = promisify(execFile);

/** PostgreSQL refuses to run as root. */
const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

/** The shell outlives this process, however that ends, and then removes the server. */
const supervise = `
  "$1/initdb" -D "$2/data" -U admin --pwfile="$2/password" -A scram-sha-256 -E UTF8 --locale=C --no-sync >&2 &&
    { "$1/postgres" -D "$2/data" -h 127.0.0.1 -p "$3" -k "" -c fsync=off -c log_statement=ddl & } || echo failed
  trap "" INT HUP TERM
  read -r _
  kill -QUIT $! && wait
  rm -rf "$2"`;

export interface Postgres extends AsyncDisposable {
  /** The superuser's login. */
  readonly admin: Login;
  /** The folder of its programs. */
  readonly programs: string;
  /** All that it has logged. */
  log(): string;
}

/** Logs in, runs one query and gives its rows. */
export async function query<Row extends object>(login: Login, sql: string, values?: unknown[]): Promise<Row[]> {
  const { host, port, username, password, database = "postgres" } = login;
  const client = new Client({ host, port: Number(port), user: username, password, database, ssl: false });
  client.on("error", () => {});
  try {
    await client.connect();
    return (await client.query<Row>(sql, values)).rows;
  } finally {
    await client.end();
  }
}

export async function startPostgres(): Promise<Postgres> {
  const found = await findPrograms();
  const folder = await mkdtemp(join(tmpdir(), "keelson-postgres-"));
  const admin = {
    host: "127.0.0.1",
    port: `${await freePort()}`,
    username: "admin",
    password: randomBytes(16).toString("hex"),
  };
  await writeFile(join(folder, "password"), admin.password);
  const programs = user ? await handOver(found, folder, user) : found;
  const env = { PATH: "/usr/bin:/bin", TZ: "GMT", LC_ALL: "C" };
  const shell = spawn("/bin/sh", ["-c", supervise, "sh", programs, folder, admin.port], { ...user, env, cwd: "/" });
  const exited = once(shell, "exit");
  let [log, failed] = ["", false];
  shell.stderr.on("data", (text) => (log += text));
  shell.stdout.on("data", () => (failed = true));
  const stop = async (): Promise<void> => {
    shell.stdin.end();
    await exited;
  };
  for (const deadline = Date.now() + 120_000; !(await query(admin, "SELECT").catch(() => false)); await sleep(100)) {
    if (!failed && !log.includes("could not create any TCP/IP sockets") && Date.now() < deadline) continue;
    await stop();
    throw new Error(`PostgreSQL did not start:\n${log}`);
  }
  return { admin, programs, log: () => log, [Symbol.asyncDispose]: stop };
}

/** From PATH, from Debian's folder, or else from conda-forge. */
async function findPrograms(): Promise<string> {
  const folders = [
    ...(process.env.PATH ?? "").split(delimiter),
    ...globSync("/usr/lib/postgresql/*/bin").sort().reverse(),
  ];
  const installed = folders.find((each) => existsSync(join(each, "initdb")));
  const tool = join(import.meta.dirname, "../../../hack/tool");
  return dirname(await realpath(join(installed ?? (await run(tool, ["postgresql"])).stdout.trim(), "initdb")));
}

/** Gives the folder to another user, with a copy of the installation if that user cannot reach it, as in root's home. */
async function handOver(programs: string, folder: string, { uid, gid }: { uid: number; gid: number }): Promise<string> {
  for (const path of [folder, join(folder, "password")]) await chown(path, uid, gid);
  if (await run("test", ["-x", join(programs, "initdb")], { uid, gid, cwd: "/" }).catch(() => false)) return programs;
  await run("cp", ["-R", dirname(programs), join(folder, "install")]);
  await run("chown", ["-hR", `${uid}:${gid}`, folder]);
  return join(folder, "install/bin");
}
