import { parseArgs } from "node:util";
import { editDistance } from "@keelson/api";

/** A command line that cannot be followed. */
export class UsageError extends Error {}

/** One flag. It is a switch unless it names a `value`. */
export interface Flag {
  readonly value?: string;
  readonly repeats?: true;
  readonly short?: string;
  readonly help: string;
}

type Flags = Readonly<Record<string, Flag>>;

/** A parsed command line. */
export interface Input<F extends Flags = Flags> {
  readonly flags: {
    readonly [Name in keyof F]?: F[Name] extends { repeats: true }
      ? string[]
      : F[Name] extends { value: string }
        ? string
        : boolean;
  };
  readonly operands: readonly string[];
  /** What follows `--`, for a command that passes it to the operator. */
  readonly rest: readonly string[];
}

/** A command: its help, its flags and what it does. It fails by throwing. */
export interface Command<F extends Flags = Flags> {
  readonly usage: string;
  readonly description: string;
  readonly maxOperands: number;
  readonly takesRest?: boolean;
  readonly flags: F;
  readonly examples: readonly string[];
  run(input: Input<F>): Promise<void>;
}

/** Infers the types of a command's flags. */
export function defineCommand<const F extends Flags>(command: Command<F>): Command {
  return command;
}

/** Reads a command line, or finds that it asks for help. */
export function parse(command: Command, args: readonly string[]): Input | "help" {
  const options = Object.fromEntries(
    Object.entries(command.flags).map(([name, { value, short }]) => [
      name,
      { type: value ? ("string" as const) : ("boolean" as const), ...(short && { short }) },
    ]),
  );
  const end = command.takesRest && args.includes("--") ? args.indexOf("--") : args.length;
  const { tokens } = parseArgs({ args: args.slice(0, end), options, strict: false, tokens: true });
  if (tokens.some((token) => token.kind === "option" && ["--help", "-h"].includes(token.rawName))) return "help";

  const flags: Record<string, string | boolean | string[]> = {};
  const operands: string[] = [];
  for (const token of tokens) {
    if (token.kind === "positional") operands.push(token.value);
    if (token.kind !== "option") continue;
    const { name, rawName, value, inlineValue } = token;
    const flag = Object.hasOwn(command.flags, name) ? command.flags[name] : undefined;
    if (!flag) {
      const nearest = suggestion(
        rawName,
        Object.keys(command.flags).map((known) => `--${known}`),
      );
      const advice = nearest || (command.takesRest ? " The operator's own flags go after --." : "");
      throw new UsageError(`${rawName} is not a flag.${advice}`);
    }
    if (!flag.value) {
      if (value !== undefined && value !== "true" && value !== "false")
        throw new UsageError(`${rawName} takes no value.`);
      flags[name] = value !== "false";
    } else if (!value || (!inlineValue && /^-\D/.test(value))) {
      throw new UsageError(`${rawName} needs a value: --${name} ${flag.value}.`);
    } else {
      flags[name] = flag.repeats ? [...((flags[name] ?? []) as string[]), value] : value;
    }
  }
  if (operands.length > command.maxOperands) {
    throw new UsageError(`${JSON.stringify(operands[command.maxOperands])} is one argument too many.`);
  }
  return { flags: flags as Input["flags"], operands, rest: args.slice(end + 1) };
}

/** The text of `--help`. */
export function helpOf(called: string, { usage, description, flags, examples }: Command): string {
  const rows = Object.entries(flags).map(([name, { value, short, help, repeats }]) => [
    `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`,
    repeats ? `${help} (repeatable)` : help,
  ]);
  const shown = examples.map((example) => `  ${example}\n`).join("");
  return `Usage: ${called} ${usage}\n\n${description}\n\nFlags:\n${columns(rows)}\n\nExamples:\n${shown}`;
}

/** Rows as indented, aligned text. */
export function columns(rows: readonly (readonly string[])[]): string {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) => `  ${row.map((cell, i) => cell.padEnd(width(i))).join("  ")}`.trimEnd()).join("\n");
}

/** ` Did you mean X?` for the nearest of `known`, or nothing if none is near. */
export function suggestion(typed: string, known: readonly string[]): string {
  const word = typed.toLowerCase().replace(/^-+/, "").slice(0, 100);
  const scored = known.map((name) => {
    const other = name.toLowerCase().replace(/^-+/, "");
    return { name, cost: word.length > 2 && other.startsWith(word) ? 1 : editDistance(word, other) };
  });
  const [best] = scored.toSorted((a, b) => a.cost - b.cost);
  return best && best.cost <= Math.max(1, Math.floor(word.length / 3)) ? ` Did you mean ${best.name}?` : "";
}

/** The value of a flag that takes a whole number. */
export function wholeNumber(flag: string, text: string | undefined, max: number): number | undefined {
  if (text === undefined) return undefined;
  if (!/^\d+$/.test(text) || Number(text) > max) {
    throw new UsageError(`--${flag} takes a whole number up to ${max}, not ${JSON.stringify(text)}.`);
  }
  return Number(text);
}

/** `text` as one word of a shell command that we print. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
