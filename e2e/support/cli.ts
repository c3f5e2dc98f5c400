// Runs the keelson command as a user would. It needs no test runner, so benchmarks can use it too.
import { execFile, spawn } from "node:child_process";
import type { SpawnOptionsWithoutStdio } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

/** The keelson command of this checkout. */
export const keelsonCommand = join(import.meta.dirname, "../../hack/lib/bin/keelson");

/** How a command ended. */
export interface Ended {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a program to its end, whatever its exit code. */
export function execute(program: string, args: readonly string[], input = ""): Promise<Ended> {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: 64 << 20 }, (error, stdout, stderr) => {
      resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr });
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Runs this checkout's keelson. */
export function keelson(...args: string[]): Promise<Ended> {
  return execute(process.execPath, [keelsonCommand, ...args]);
}

/** A Node program that goes on running. Disposing of it kills it. */
export interface Running extends AsyncDisposable {
  readonly output: () => string;
  /** Waits for text that it prints after the last match. */
  next(pattern: RegExp): Promise<RegExpExecArray>;
  /** Does what Ctrl-C does, and gives the exit code. */
  interrupt(): Promise<number | null>;
}

/** Starts `node ARGS` in a process group of its own, as a shell would. */
export function startNode(args: readonly string[], options: SpawnOptionsWithoutStdio = {}): Running {
  const child = spawn(process.execPath, args, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const closed = once(child, "close") as Promise<[number | null]>;
  let [output, read, ended] = ["", 0, false];
  let wake = (): void => {};
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      wake();
    });
  }
  child.once("close", () => {
    ended = true;
    wake();
  });
  return {
    output: () => output,
    async next(pattern) {
      const deadline = AbortSignal.timeout(90_000);
      deadline.addEventListener("abort", () => wake());
      for (;;) {
        const match = pattern.exec(output.slice(read));
        if (match) {
          read += match.index + match[0].length;
          return match;
        }
        if (ended || deadline.aborted) throw new Error(`It never printed ${String(pattern)}, only:\n${output}`);
        await new Promise<void>((resolve) => (wake = resolve));
      }
    },
    async interrupt() {
      process.kill(-child.pid!, "SIGINT");
      return (await closed)[0];
    },
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
