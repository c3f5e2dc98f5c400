// Managers for tests, each stopped when its test ends.
import { onTestFailed, onTestFinished } from "vitest";
import { aborted } from "@keelson/api";
import { Manager } from "../src/index.ts";
import type { ManagerOptions, RunContext, Runnable } from "../src/index.ts";

export function testManager(options: Partial<ManagerOptions>) {
  const logs: { level: string; msg: string; runnable?: string }[] = [];
  const manager = new Manager({
    name: "test",
    env: {},
    healthProbeBindAddress: "0",
    explainPort: 0,
    shutdownDelay: 0,
    // The event loop is the test runner's, so a warning that it was blocked says nothing of the manager.
    logDestination: { write: (line) => line.includes('"blockedMs":') || logs.push(JSON.parse(line)) },
    ...options,
  });
  let outcome: Promise<Error | undefined> | undefined;
  const stop = async () => (manager.stop("the test is over"), outcome);
  onTestFinished(() => stop().then(() => {}));
  onTestFailed(() => console.error(logs.slice(-30)));
  return {
    manager,
    logs,
    stop,
    /** Resolves to the error that `run` ends with, if any. */
    run: () =>
      (outcome ??= manager.run().then(
        () => undefined,
        (error: Error) => error,
      )),
    settled: () => manager.settled(AbortSignal.timeout(30_000)),
    report: (name: string) => manager.inspect().runnables.find((each) => each.name === name),
    probe: async (path: string) => {
      const reply = await fetch(`http://127.0.0.1:${(await manager.started).probePort}${path}`);
      return { status: reply.status, text: await reply.text() };
    },
  };
}

/** A runnable that notes its starts and stops in `story`. */
export function actor(name: string, story: string[], more: Partial<Runnable> = {}) {
  const contexts: RunContext[] = [];
  return {
    name,
    contexts,
    ...more,
    async run(context: RunContext) {
      contexts.push(context);
      story.push(`+${context.name}`);
      await (more.run ? more.run(context) : aborted(context.signal));
      story.push(`-${context.name}`);
    },
  };
}
