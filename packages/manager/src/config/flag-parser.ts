import { parseBoolean } from "./coerce.ts";
import { ConfigError, nearest } from "./errors.ts";

/** A flag, as parsing and `--help` need to know it. */
export interface Flag {
  /** Without dashes. */
  readonly name: string;
  /** Stands for the value in the help. A boolean flag has none. */
  readonly value?: string;
  readonly description: string;
  readonly default?: string;
  readonly required?: boolean;
  readonly env?: string;
}

/** A command line, taken apart. */
export interface ParsedFlags {
  /** Every value of each known flag, in order. */
  readonly given: ReadonlyMap<string, readonly string[]>;
  readonly unknown: readonly string[];
}

/** Parses flags as Go does, except that a flag is never taken for the value of the one before it. */
export function parseFlags(args: readonly string[], flags: readonly Flag[]): ParsedFlags {
  const known = new Map(flags.toReversed().map((flag) => [flag.name, flag]));
  const given = new Map<string, string[]>();
  const unknown: string[] = [];
  const split = (arg: string): (string | undefined)[] => /^--?([^-=][^=]*)(?:=(.*))?$/s.exec(arg)?.slice(1) ?? [];
  const isValue = (arg: string | undefined): boolean =>
    arg !== undefined && !arg.startsWith("--") && !known.has(split(arg)[0] ?? "");

  for (let at = 0; at < args.length; at++) {
    const arg = args[at]!;
    // Package managers pass this on from `pnpm start -- --flag`.
    if (arg === "--") continue;
    let [name, value] = split(arg);
    if (name === undefined) {
      const [before, attached] = split(args[at - 1] ?? "");
      const advice =
        before && attached === undefined && parseBoolean(arg) !== undefined
          ? `Write --${before}=${arg}`
          : "There are only flags";
      throw new ConfigError(`unexpected argument ${JSON.stringify(arg)}. ${advice}`, 2);
    }
    if (name === "h" && !known.has(name)) name = "help";
    const flag = known.get(name);
    const boolean = flag !== undefined && flag.value === undefined;
    value ??= boolean ? "true" : isValue(args[at + 1]) ? args[++at] : undefined;
    if (!flag) unknown.push(name);
    else if (value === undefined) throw new ConfigError(`--${name} needs a value: --${name}=${flag.value}`, 2);
    else if (boolean && parseBoolean(value) === undefined) {
      throw new ConfigError(`--${name}: expected true or false, not ${JSON.stringify(value)}`, 2);
    } else given.set(name, [...(given.get(name) ?? []), value]);
  }
  return { given, unknown };
}

/** Says that a flag is unknown, and which may have been meant. */
export function unknownFlag(name: string, flags: readonly Flag[]): string {
  const meant = nearest(
    name,
    flags.map((flag) => flag.name),
  );
  return `unknown flag --${name}. ${meant ? `Did you mean --${meant}?` : "See --help"}`;
}

/** The text of `--help`. */
export function formatHelp(program: string, sections: Readonly<Record<string, readonly Flag[]>>): string {
  const lines = [`Usage: ${program} [flags]`];
  for (const [title, flags] of Object.entries(sections)) {
    if (flags.length > 0) lines.push("", `${title}:`);
    for (const flag of flags) {
      const notes = [
        flag.required && "required",
        flag.default && `default: ${flag.default}`,
        flag.name && flag.env && `env: ${flag.env}`,
      ];
      const note = notes.filter(Boolean).join("; ");
      const text = [flag.description, note && `(${note})`].filter(Boolean).join(" ");
      lines.push(flag.name ? `  --${flag.name}${flag.value ? ` ${flag.value}` : ""}` : `  $${flag.env}`);
      if (text) lines.push(`        ${text}`);
    }
  }
  return lines.join("\n");
}
