import { inspect } from "node:util";
import type { Logger } from "@keelson/api";
import { ConfigError, HelpRequested } from "../config/errors.ts";
import { leaveCrdsCommand } from "../config/install.ts";
import { causesOf, messageOf } from "../observability/error-message.ts";
import { rewritten } from "../observability/log.ts";
import { flushSpans, startTracing } from "../observability/tracing/start.ts";
import type { Manager } from "../manager.ts";
import { loadOperator } from "./define.ts";
import type { Operator } from "./define.ts";
import { redactText } from "../observability/redact.ts";

/**
 * Runs an operator as the whole process: reads its arguments and environment, handles signals, and exits.
 * The exit code is 0 after an orderly stop, 2 for a wrong flag, and 1 for any other failure.
 *
 * @example
 * ```ts
 * await run(defineOperator({ name: "mirror-operator", setup: (manager) => manager.add(mirrors) }));
 * ```
 */
export async function run<Config>(operator: Operator<Config>): Promise<never> {
  const stop = new AbortController();
  let manager: Manager | undefined;
  let failed = false;

  const onSignal = (signal: NodeJS.Signals): void => {
    // Nothing has started during set-up, so there is nothing to wind down.
    if (!manager) process.exit(0);
    if (stop.signal.aborted) {
      manager.log.warn({ signal }, "A second signal: exiting at once");
      process.exit(1);
    }
    stop.abort(signal);
  };
  const onUncaught = (what: string, thrown: unknown): void => {
    const error = thrown instanceof Error ? thrown : new Error(inspect(thrown));
    if (!manager) return void exit(1, process.stderr, redactText(`${what} during set-up: ${error.stack}`));
    failed = true;
    const log: Logger = manager.attributedLog() ?? manager.log;
    log.error({ err: error }, what);
    manager.fail(new Error(`${what}: ${rewritten(log, messageOf(error))}`));
  };
  process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
  process.on("unhandledRejection", (reason) => onUncaught("Unhandled rejection", reason));
  process.on("uncaughtException", (error) => onUncaught("Uncaught exception", error));

  try {
    if (process.argv[2] === leaveCrdsCommand) {
      const { leaveCrds } = await import("../uninstall/hook.ts");
      return await exit(0, process.stdout, await leaveCrds(operator.name, process.argv.slice(3)));
    }
    manager = await loadOperator(operator, { args: process.argv.slice(2) });
  } catch (error) {
    if (error instanceof HelpRequested) return exit(0, process.stdout, error.message);
    const debugging = /--?log-level[= ](?:debug|trace)/i.test(process.argv.join(" "));
    const text =
      error instanceof ConfigError ? error.message : isBug(error) || debugging ? inspect(error) : messageOf(error);
    const code = error instanceof ConfigError ? error.exitCode : 1;
    return exit(code, process.stderr, redactText(`${operator?.name ?? "keelson"}: ${text.replaceAll("\n", "\n  ")}`));
  }

  await startTracing(manager.operator.name, manager.log);
  try {
    await manager.run(stop.signal);
  } catch (error) {
    // What keeps a manager from starting is in its surroundings, such as a port or a kubeconfig.
    // An uncaught error is logged already.
    const started = await manager.started.then(
      () => true,
      () => false,
    );
    const inCode = started && !failed && !causesOf(error).some((each) => each instanceof ConfigError);
    const withStack = inCode || isBug(error) || manager.log.isLevelEnabled("debug");
    manager.log.fatal(withStack ? { err: error } : {}, messageOf(error));
    failed = true;
  }
  await flushSpans(manager.log);
  // Work that would not stop, or a timer of the user's, must not keep the process alive.
  return exit(failed ? 1 : 0, process.stdout);
}

/** Exits once the stream has been flushed, or after a second if nobody reads it. */
function exit(code: number, stream: NodeJS.WriteStream, text?: string): Promise<never> {
  return new Promise(() => {
    const now = (): never => process.exit(code);
    setTimeout(now, 1000);
    stream.once("error", now).write(text === undefined ? "" : `${text}\n`, now);
  });
}

/** Whether the fault is in code, where only a stack shows the way. */
function isBug(error: unknown): boolean {
  return causesOf(error).some((each) => [TypeError, ReferenceError, RangeError].some((type) => each instanceof type));
}
