import type { z } from "zod";
import { optionsFromFlags, standardFlags } from "./options.ts";
import type { ManagerOptions } from "./options.ts";
import type { Runnable } from "../runnable/runnable.ts";
import { readConfigFile } from "./document.ts";
import { ConfigError, nearest } from "./errors.ts";
import { formatHelp, parseFlags, unknownFlag } from "./flag-parser.ts";
import type { Flag, ParsedFlags } from "./flag-parser.ts";
import { kubebuilderFlags, zapLogLevel } from "./kubebuilder-flags.ts";
import { resolveConfig } from "./resolve.ts";
import { fieldsOf, formatPath, shapeOf } from "./schema.ts";
import type { Field } from "./schema.ts";
import { environmentLayers, flagLayers, flagOf, formatDefault, howToSet } from "./layers.ts";
import type { Environment } from "./layers.ts";

/** What of an operator decides its flags. */
export interface Program<Config> {
  readonly name: string;
  readonly config?: z.ZodType<Config>;
  readonly configFlag?: string;
}

type OwnFlags = NonNullable<Runnable["flags"]>;

const help: Flag = { name: "help", description: "Print this help." };

/** An operator's arguments. They are read twice, because runnables' flags are known only after set-up, which needs the rest. */
export class CommandLine<Config> {
  readonly #program: Program<Config>;
  readonly #args: readonly string[];
  readonly #fields: readonly Field[];
  readonly #fileFlags: readonly Flag[];
  readonly #flags: readonly Flag[];
  readonly #parsed: ParsedFlags;
  /** The options that standard flags set. */
  readonly options: Partial<ManagerOptions>;

  constructor(program: Program<Config>, args: readonly string[]) {
    const { name, config, configFlag } = program;
    this.#program = program;
    this.#args = args;
    this.#fields = config ? fieldsOf(config, name) : [];
    this.#fileFlags = [...new Set([configFlag?.replace(/^--?/, "") ?? "config", "config"])].map(
      (flag, at, [first]) => ({
        name: flag,
        value: "FILE",
        description: at === 0 ? "A YAML or JSON file of settings." : `The same as --${first}.`,
      }),
    );
    this.#checkFields();
    // A field may share a standard flag, which then sets both.
    this.#flags = [
      help,
      ...this.#fileFlags,
      ...standardFlags,
      ...this.#fields.filter((field) => field.flag).map(flagOf),
      ...kubebuilderFlags,
    ];
    this.#parsed = parseFlags(args, this.#flags);
    const logLevel = zapLogLevel(this.#parsed);
    this.options = { ...(logLevel && { logLevel }), ...optionsFromFlags(this.#parsed) };
  }

  get wantsHelp(): boolean {
    return this.#parsed.given.has("help");
  }

  /** Defaults, then the file, then the environment, then flags. */
  async config(env: Environment): Promise<Config> {
    const { name, config: schema } = this.#program;
    const fields = this.#fields;
    const [file, another] = this.#fileFlags.flatMap((flag) => this.#parsed.given.get(flag.name) ?? []).filter(Boolean);
    if (another) throw new ConfigError(`--config: give only one file, not both ${file} and ${another}`, 2);
    if (!schema && file) throw new ConfigError(`--config: ${name} has no settings to read from a file`, 2);
    if (!schema) return undefined as Config;
    const layers = [
      ...(file ? [await readConfigFile(file)] : []),
      ...environmentLayers(fields, env),
      ...flagLayers(fields, this.#parsed),
    ];
    try {
      return resolveConfig(schema, layers, (path) => howToSet(fields, path));
    } catch (error) {
      // A value is often missing because its flag was misspelt.
      const names = fields.flatMap((field) => field.flag ?? []);
      const misspelt = this.#parsed.unknown.filter((flag) => nearest(flag, names));
      throw new ConfigError(
        [(error as Error).message, ...misspelt.map((flag) => unknownFlag(flag, this.#flags))].join("\n"),
      );
    }
  }

  /** The values given for runnables' flags. Any flag that is still unknown is an error. */
  ownFlags(own: OwnFlags): Record<string, string> {
    const flags = [...this.#flags, ...asFlags(own)];
    const { given, unknown } = parseFlags(this.#args, flags);
    if (unknown.length > 0) throw new ConfigError(unknown.map((flag) => unknownFlag(flag, flags)).join("\n"), 2);
    return Object.fromEntries(
      [...given].filter(([flag]) => Object.hasOwn(own, flag)).map(([flag, values]) => [flag, values.at(-1)!]),
    );
  }

  /** `chosen` holds the options whose defaults this operator has changed. */
  help(own: OwnFlags, chosen: Partial<ManagerOptions>): string {
    const settings = this.#fields.filter((field) => field.flag ?? field.env).map(flagOf);
    const standard = standardFlags.map((flag) => ({
      ...flag,
      default: formatDefault(chosen[flag.option]) ?? flag.default,
    }));
    return formatHelp(this.#program.name, {
      "Settings (a flag wins over the environment, and that over the file)": [
        ...(this.#program.config ? this.#fileFlags : []),
        ...settings,
      ],
      "Flags of its runnables": asFlags(own),
      "Standard flags": [...standard, help],
      "Flags of kubebuilder's Deployments": kubebuilderFlags,
    });
  }

  #checkFields(): void {
    const { name, config } = this.#program;
    if (config && !["object", "record", "union", "intersection"].includes(shapeOf(config).definition.type)) {
      throw new ConfigError(`The config of ${name} must be a z.object({…})`);
    }
    const owners = new Map([help, ...this.#fileFlags].map((flag) => [`--${flag.name}`, "keelson"]));
    for (const { path, flag, env } of this.#fields) {
      for (const [source, spelt] of [
        ["flag", flag && `--${flag}`],
        ["env", env && `$${env}`],
      ]) {
        if (!spelt) continue;
        const field = formatPath(path);
        if (owners.has(spelt)) {
          throw new ConfigError(
            `${owners.get(spelt)} and ${field} both use ${spelt}. Give ${field} another with .meta({ ${source}: "…" })`,
          );
        }
        owners.set(spelt, field);
      }
    }
  }
}

function asFlags(own: OwnFlags): Flag[] {
  return Object.entries(own).map(([name, flag]) => ({ ...flag, name, value: "VALUE" }));
}
