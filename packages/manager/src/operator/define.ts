// An operator as a value. Loading one reads flags and files and calls `setup`, but never touches the cluster or the
// process, so that tools and tests can load it too. Only `main.ts` handles signals and exits.
import type { z } from "zod";
import type { Frozen, Kind } from "@keelson/api";
import { CommandLine } from "../config/command-line.ts";
import { HelpRequested } from "../config/errors.ts";
import { Manager } from "../manager.ts";
import type { ManagerOptions } from "../config/options.ts";

/** A whole operator, as a value. Nothing happens until it is loaded or run. */
export interface Operator<Config = unknown> {
  /** A DNS label. It names the Lease and the generated objects, and begins the names of environment variables. */
  readonly name: string;
  /** The kinds whose CRDs its manifests install. */
  readonly installs?: readonly Kind[];
  /** Its settings: a `z.object`. `.meta({ flag, env })` on a field chooses its names, and `false` turns one off. */
  readonly config?: z.ZodType<Config>;
  /** Another name for `--config`. */
  readonly configFlag?: string;
  /** Its defaults for the manager. Flags that are given win over them. */
  options?(config: Frozen<Config>): Partial<Omit<ManagerOptions, "name" | "installs">>;
  /** Adds runnables. It may read local files, but never the cluster. */
  setup(manager: Manager, config: Frozen<Config>): unknown;
}

/**
 * Defines an operator, and gives `config` the type that its schema describes.
 *
 * @example
 * ```ts
 * export default defineOperator({
 *   name: "janitor",
 *   config: z.object({ interval: z.string().default("5m") }), // --interval, or $JANITOR_INTERVAL
 *   setup(manager, config) {
 *     manager.add(periodic("sweep", config.interval, ({ log }) => log.info("Sweeping")));
 *   },
 * });
 * ```
 */
export function defineOperator<Config = undefined>(operator: Operator<Config>): Operator<Config> {
  return operator;
}

/** What an operator is started with. */
export interface LoadOptions {
  /** Its flags. None by default. */
  readonly args?: readonly string[];
  /** The environment variables that it reads. `process.env` by default. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Manager options, which win over flags and the operator's own. */
  readonly options?: Partial<ManagerOptions>;
}

/**
 * Reads flags and configuration, runs `setup`, and gives a manager that has not started. It needs no cluster.
 * Throws `ConfigError` for a mistake in what it was given, and `HelpRequested` for `--help`.
 */
export async function loadOperator<Config>(operator: Operator<Config>, given: LoadOptions = {}): Promise<Manager> {
  if (typeof operator?.setup !== "function" || typeof operator.name !== "string") {
    throw new Error("This is not an operator. Make one with defineOperator({ name, setup }).");
  }
  const { name, installs } = operator;
  const env = given.env ?? given.options?.env ?? process.env;
  const line = new CommandLine(operator, given.args ?? []);
  const flags: Record<string, string | undefined> = {};
  let own: Partial<ManagerOptions> = {};
  let manager: Manager | undefined;
  try {
    const config = (await line.config(env)) as Frozen<Config>;
    own = operator.options?.(config) ?? {};
    const options = overlay<ManagerOptions>({ name, installs, env }, own, line.options, given.options);
    manager = new Manager({ ...options, lease: overlay({}, own.lease, given.options?.lease), flags });
    await operator.setup(manager, config);
  } catch (error) {
    // Help is needed most when the configuration is incomplete.
    if (!line.wantsHelp) throw error;
  }
  if (line.wantsHelp || !manager) throw new HelpRequested(line.help(manager?.flags ?? {}, own));
  Object.assign(flags, overlay({}, own.flags, line.ownFlags(manager.flags), given.options?.flags));
  return manager;
}

/** Later values win, unless they are `undefined`. */
function overlay<T extends object>(base: T, ...layers: (Partial<NoInfer<T>> | undefined)[]): T {
  const entries = layers.flatMap((layer) => Object.entries(layer ?? {})).filter(([, value]) => value !== undefined);
  return { ...base, ...Object.fromEntries(entries) };
}
