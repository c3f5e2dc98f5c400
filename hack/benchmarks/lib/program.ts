import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { createInterface } from "node:readline";

/** Linux reports CPU time in these, on every architecture that Node runs on. */
const ticksPerSecond = 100;

/** The CPU that a process has used so far, in all of its threads. */
export function cpuSecondsOf(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)!.split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / ticksPerSecond;
}

/** The process that runs this program with this argument. */
export function pidOf(program: string, argument: string): number {
  const matches = (pid: string): boolean => {
    try {
      const [command, ...args] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      return basename(command!) === program && args.includes(argument);
    } catch {
      return false; // It has exited, or is no process.
    }
  };
  const pid = readdirSync("/proc").find(matches);
  if (!pid) throw new Error(`no ${program} runs with ${argument}.`);
  return Number(pid);
}

/** A line of JSON that a program printed, with a `report` field that names it. */
export type Report = Readonly<Record<string, number>>;

/** A system under test. Its CPU and memory are read from outside, so in the same way for every language. */
export class Program {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #startedAt = performance.now();
  readonly #reports: (Report & { report: unknown })[] = [];
  readonly #news = new EventEmitter();
  readonly #exited: Promise<void>;
  #output = "";
  #ended = false;

  constructor(command: string, args: readonly string[], env: NodeJS.ProcessEnv) {
    const child = (this.#child = spawn(command, args, { env }));
    const note = (text: string): void => void (this.#output = (this.#output + text).slice(-4000));
    const kill = (): void => void child.kill("SIGKILL");
    process.once("exit", kill);
    child.on("error", (error) => note(error.message));
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", note);
    createInterface(child.stdout).on("line", (line) => {
      if (!line.startsWith("{") || !line.includes('"report":')) return note(`${line}\n`);
      this.#reports.push(JSON.parse(line) as Report & { report: unknown });
      this.#news.emit("news");
    });
    this.#exited = new Promise((resolve) => {
      child.once("close", () => {
        process.off("exit", kill);
        this.#ended = true;
        this.#news.emit("news");
        resolve();
      });
    });
  }

  /** The time since it was started. */
  get seconds(): number {
    return (performance.now() - this.#startedAt) / 1000;
  }

  /** What it has used so far, in all of its threads. */
  usage(): { cpuSeconds: number; peakRssBytes: number; rssBytes: number } {
    if (this.#ended) throw this.#failure("has exited");
    const status = readFileSync(`/proc/${this.#child.pid}/status`, "utf8");
    const bytes = (field: string): number => Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)![1]) * 1024;
    return { cpuSeconds: cpuSecondsOf(this.#child.pid!), peakRssBytes: bytes("VmHWM"), rssBytes: bytes("VmRSS") };
  }

  /** How many TCP connections it has open. */
  connections(): number {
    const process = `/proc/${this.#child.pid}`;
    const sockets = new Set(readdirSync(`${process}/fd`).map((fd) => readlinkSync(`${process}/fd/${fd}`)));
    const rows = readFileSync(`${process}/net/tcp`, "utf8").split("\n");
    const established = rows.map((row) => row.trim().split(/\s+/)).filter((fields) => fields[3] === "01");
    return established.filter((fields) => sockets.has(`socket:[${fields[9]}]`)).length;
  }

  /** Waits for its next report of this name. */
  async report(name: string, timeout = 600_000): Promise<Report> {
    const signal = AbortSignal.timeout(timeout);
    for (;;) {
      const at = this.#reports.findIndex(({ report }) => report === name);
      if (at >= 0) return this.#reports.splice(at, 1)[0]!;
      if (this.#ended || signal.aborted) throw this.#failure(`never reported "${name}"`);
      await once(this.#news, "news", { signal }).catch(() => {});
    }
  }

  /** Asks for a report. Every program that serves requests knows `heap`, which collects garbage and gives `heapBytes`. */
  ask(name: string): Promise<Report> {
    this.#child.stdin.write(`${name}\n`);
    return this.report(name);
  }

  /** Sends a signal, and waits for it to exit. */
  stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.#child.kill(signal);
    return this.#exited;
  }

  #failure(what: string): Error {
    return new Error(`${this.#child.spawnargs.join(" ")} ${what}. Its last output:\n${this.#output}`);
  }
}
