// Child processes and directories that do not outlive this process, however it ends.
import { spawn, type ChildProcess } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

// The kernel closes our end of the child's stdin however this process ends, SIGKILL included. A watcher in the child's
// own process group waits for that, then kills the group.
const KILL_WITH_PARENT = `exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-`;
const REMOVE_AFTER_PARENT = `read -r _; sleep 1; rm -rf -- "$1"`;

/** A server could not start because its port was taken. */
export class PortTakenError extends Error {}

/** A background program that ends when this process does, and does not keep this process alive. */
export class Daemon {
  readonly #name: string;
  readonly #log: string;
  readonly #child: ChildProcess;
  readonly #exited: Promise<void>;
  #ending: string | undefined;

  /** Starts `program`, with its output in the file `log`. */
  constructor(program: string, args: readonly string[], log: string) {
    this.#name = basename(program);
    this.#log = log;
    const output = openSync(log, "w", 0o600);
    this.#child = spawn("/bin/sh", ["-c", KILL_WITH_PARENT, "sh", program, ...args], {
      detached: true,
      stdio: ["pipe", output, output],
      env: serverEnvironment(),
    });
    closeSync(output);
    release(this.#child);
    this.#exited = new Promise<string>((resolve) => {
      this.#child.once("error", (error) => resolve(error.message));
      this.#child.once("exit", (code, signal) => resolve(signal ?? `exit code ${code}`));
    }).then((ending) => {
      this.#ending = ending;
      this.#child.stdin?.destroy();
    });
  }

  /** Whether the program is still there. */
  get running(): boolean {
    return this.#ending === undefined;
  }

  /** Waits until `probe` gives true. Fails, with the end of the log, if the program exits or two minutes pass. */
  async ready(probe: () => Promise<boolean>, signal?: AbortSignal): Promise<void> {
    const deadline = Date.now() + 120_000;
    while (!(await probe().catch(() => false))) {
      signal?.throwIfAborted();
      if (!this.running) throw this.#failure(`ended while starting (${this.#ending})`);
      if (Date.now() > deadline) throw this.#failure("was not ready after two minutes");
      await sleep(100);
    }
  }

  /** Sends the signal, and resolves once the program has ended. */
  async stop(signal: "SIGKILL" | "SIGTERM" = "SIGKILL"): Promise<void> {
    this.#child.ref();
    this.#child.kill(signal);
    await this.#exited;
  }

  #failure(what: string): Error {
    const log = readFileSync(this.#log, "utf8").trimEnd();
    const message = `${this.#name} ${what}. Its log ends:\n${log.split("\n").slice(-12).join("\n")}`;
    return log.includes("address already in use") ? new PortTakenError(message) : new Error(message);
  }
}

/** A bare environment: proxy settings would divert webhook calls, and etcd reads ETCD_* as flags. */
export function serverEnvironment(): NodeJS.ProcessEnv {
  // etcd 3.4 refuses Arm unless it is told.
  return { PATH: process.env.PATH, ...(process.arch === "arm64" && { ETCD_UNSUPPORTED_ARCH: "arm64" }) };
}

/** Runs a program to its end, or to this process's, and returns its output. A failure quotes the end of its errors. */
export function runToEnd(
  program: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv,
  signal?: AbortSignal,
): Promise<string> {
  const child = spawn("/bin/sh", ["-c", KILL_WITH_PARENT, "sh", program, ...args], { detached: true, env, signal });
  let [output, errors] = ["", ""];
  child.stdout.on("data", (chunk: Buffer) => (output += chunk.toString()));
  child.stderr.on("data", (chunk: Buffer) => (errors += chunk.toString()));
  return new Promise((resolve, reject) => {
    child.once("error", reject).once("close", (code) => {
      if (code === 0) resolve(output);
      else reject(new Error(`${basename(program)} failed: ${errors.trim().split("\n").slice(-4).join(" ")}`));
    });
  });
}

/** Has `directory` removed once this process has ended, however it ends. Returns a function that cancels that. */
export function removeAtExit(directory: string): () => void {
  const remover = spawn("/bin/sh", ["-c", REMOVE_AFTER_PARENT, "sh", directory], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  remover.once("error", () => {}); // Without a shell, the daemons fail too, and say so.
  release(remover);
  return () => void remover.kill("SIGKILL");
}

function release(child: ChildProcess): void {
  child.unref();
  (child.stdin as Socket | null)?.on("error", () => {}).unref();
}
