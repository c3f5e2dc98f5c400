import { spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { backoffDelay } from "@keelson/api";
import { say } from "./progress.ts";

/** Our end of the operator's stdin closes however we end, SIGKILL included, and the operator then ends too. */
const exitWithParent = `
  import { isMainThread } from "node:worker_threads";
  import { enableCompileCache } from "node:module";
  enableCompileCache();
  if (isMainThread && !process.send) process.stdin.on("end", () => process.kill(process.pid, "SIGKILL")).resume().unref?.();
`;

/** How long an operator has to stop before it is killed. */
const gracePeriod = 5000;

/** Runs `node ARGS`, and again whenever it exits, as a kubelet would. Resolves once `signal` has stopped it. */
export async function supervise(args: readonly string[], env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
  for (let quickExits = 0; !signal.aborted; quickExits++) {
    const began = performance.now();
    // In a process group of its own, so that Ctrl-C reaches it once, through us.
    const child = spawn(
      process.execPath,
      ["--import", `data:text/javascript,${encodeURIComponent(exitWithParent)}`, ...args],
      {
        env,
        detached: true,
        stdio: ["pipe", "inherit", "inherit"],
      },
    );
    let killer: NodeJS.Timeout | undefined;
    const stop = (): void => {
      child.kill("SIGTERM");
      killer = setTimeout(() => child.kill("SIGKILL"), gracePeriod);
    };
    signal.addEventListener("abort", stop);
    const [code, ending] = (await once(child, "exit").catch((error: Error) => [null, error.message])) as unknown[];
    signal.removeEventListener("abort", stop);
    clearTimeout(killer);
    if (signal.aborted) return;

    if (performance.now() - began > 30_000) quickExits = 0;
    const pause = backoffDelay({ initial: code === 0 ? 250 : 2000, max: 30_000 }, quickExits);
    say(`the operator exited (${String(ending ?? code)}); it starts again in ${pause / 1000} s, or when you save`);
    await sleep(pause, undefined, { signal }).catch(() => {});
  }
}

/** Waits until the operator's `/readyz`, on a loopback port, answers 200. */
export async function untilReady(port: number, signal: AbortSignal): Promise<void> {
  const ready = (): Promise<boolean> =>
    new Promise((resolve) => {
      get({ host: "127.0.0.1", port, path: "/readyz", agent: false, signal }, (response) => {
        resolve(response.resume().statusCode === 200);
      }).on("error", () => resolve(false));
    });
  for (let pause = 40; !(await ready()); pause = Math.min(pause + 2, 500)) await sleep(pause, undefined, { signal });
}
