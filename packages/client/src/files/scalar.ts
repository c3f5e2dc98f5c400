import { tryParse } from "../codec/json/parse.ts";

/** An unquoted number or boolean, with its spelling. What it is for decides which is meant: version 1.10 is no 1.1. */
export class Unquoted {
  /** What kubectl reads. */
  readonly value: number | boolean;
  readonly text: string;

  constructor(value: number | boolean, text: string) {
    this.value = value;
    this.text = text;
  }

  /** The integer that was written, if it is beyond 2^53. */
  get largeInteger(): bigint | undefined {
    if (!Number.isInteger(this.value) || Number.isSafeInteger(this.value)) return undefined;
    const digits = digitsOf(this.text);
    if (!/^(0[xob].+|\d+)$/i.test(digits)) return undefined;
    return this.text.startsWith("-") ? -BigInt(digits) : BigInt(digits);
  }

  /** Whether `value` is only near the integer that was written. */
  get rounded(): boolean {
    const written = this.largeInteger;
    return written !== undefined && written !== BigInt(this.value);
  }
}

/** Unquoted text as Go's YAML reads it. Unlike in YAML 1.1 proper, `12:30` and dates stay strings. */
export function resolveScalar(text: string): Unquoted | string | null {
  if (/^(|~|null|Null|NULL)$/.test(text)) return null;
  if (/^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/.test(text)) return new Unquoted(true, text);
  if (/^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/.test(text)) return new Unquoted(false, text);
  if (!/^[-+.\d]/.test(text)) return text;
  const signed = (size: number): Unquoted => new Unquoted(text.startsWith("-") ? 0 - size : size, text);
  if (/^[+-]?\.(inf|Inf|INF)$/.test(text)) return signed(Infinity);
  if (/^\.(nan|NaN|NAN)$/.test(text)) return signed(NaN);
  // After a leading point, Go takes an underscore only between digits.
  if (text.startsWith(".") && /(?<!\d)_|_(?!\d)/.test(text)) return text;
  const digits = digitsOf(text);
  if (!/^(0x[\da-f]{1,16}|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[+-]?\d+)?)$/i.test(digits)) return text;
  return Number.isFinite(Number(digits)) ? signed(Number(digits)) : text;
}

function digitsOf(text: string): string {
  return text
    .replaceAll("_", "")
    .replace(/^[+-]/, "")
    .replace(/^0(?=[0-7]+$)/, "0o");
}

/** Parses JSON with each number as an `Unquoted`, or gives `undefined`. */
export function parseJson(text: string): unknown {
  return tryParse(text, (_key, value, context?: { source: string }) =>
    typeof value === "number" ? new Unquoted(value, context!.source) : value,
  );
}

/** The way to a value: keys, and positions in lists. */
export type ValuePath = readonly (string | number)[];

/** A copy of what was parsed, in which each `Unquoted` has become what `choose` gives: by default, its value. */
export function plain(
  value: unknown,
  choose: (scalar: Unquoted, path: ValuePath) => unknown = (scalar) => scalar.value,
): unknown {
  const path: (string | number)[] = [];
  const at = (step: string | number, part: unknown): unknown => {
    path.push(step);
    const result = visit(part);
    path.pop();
    return result;
  };
  const visit = (part: unknown): unknown => {
    if (typeof part !== "object" || part === null) return part;
    if (part instanceof Unquoted) return choose(part, [...path]);
    if (Array.isArray(part)) return part.map((item, index) => at(index, item));
    if (Object.getPrototypeOf(part) !== Object.prototype) return part;
    return Object.fromEntries(Object.entries(part).map(([key, each]) => [key, at(key, each)]));
  };
  return visit(value);
}
