import { describeRequest } from "../../errors/errors.ts";
import type { ApiRequest } from "../../types.ts";
import { exactDigits, isFloatKeyword } from "./crd-numbers.ts";

const maxDepth = 1000;

// YAML refuses or rewrites these when they are raw, and JSON.stringify leaves them so.
const unsafeInYaml = /[\u007f-\u009f\u2028\u2029\ufffe\uffff]/g;

/** A request's body, refusing what would not arrive as it is. The server reads the body of an apply as YAML. */
export function encode(value: unknown, request: ApiRequest, asYaml = false): Buffer {
  const isCrd = request.kind.kind === "CustomResourceDefinition" && request.kind.group === "apiextensions.k8s.io";
  const found = findUnencodable(value, 0, asYaml, isCrd);
  if (found) {
    const path = found.path.reverse().slice(0, 40).map(formatStep).join("").replace(/^\./, "");
    throw new TypeError(`Cannot ${describeRequest(request)}: ${path || "the body"} ${found.problem}`);
  }
  const text = JSON.stringify(value, isCrd ? withDigits : undefined);
  return Buffer.from(asYaml ? text.replace(unsafeInYaml, escapeCharacter) : text);
}

function withDigits(_key: string, value: unknown): unknown {
  const digits = exactDigits(value);
  return digits ? (JSON as JSON & { rawJSON(text: string): unknown }).rawJSON(digits) : value;
}

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

function formatStep(step: string | number): string {
  return typeof step === "string" && /^[A-Za-z_]\w*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
}

interface Unencodable {
  /** Innermost step first. */
  readonly path: (string | number)[];
  readonly problem: string;
}

function findUnencodable(value: unknown, depth: number, asYaml: boolean, isCrd: boolean): Unencodable | undefined {
  if (typeof value !== "object") {
    const problem = problemOf(value, asYaml);
    return problem === undefined ? undefined : { path: [], problem };
  }
  if (value === null) return undefined;
  if (depth > maxDepth) return { path: [], problem: `is circular, or nested more than ${maxDepth} deep` };
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const found = findUnencodable(value[index], depth + 1, asYaml, isCrd);
      if (found?.path.push(index)) return found;
    }
    return undefined;
  }
  for (const key in value) {
    const part = (value as Record<string, unknown>)[key];
    if (isCrd && isFloatKeyword(key) && Number.isFinite(part)) continue;
    const found = findUnencodable(part, depth + 1, asYaml, isCrd);
    if (found?.path.push(key)) return found;
  }
  return undefined;
}

function problemOf(value: unknown, asYaml: boolean): string | undefined {
  if (typeof value === "string") {
    return asYaml && !value.isWellFormed() ? "holds half of a surrogate pair, which is not Unicode text" : undefined;
  }
  if (typeof value === "bigint") return "is a bigint, which JSON cannot hold. Use a number or a string";
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return undefined;
  // JSON.stringify would send null, which in a patch removes the field.
  if (!Number.isFinite(value)) return `is ${value}, which JSON cannot hold`;
  return "is an integer beyond 2^53, so it may have been rounded. Use a patch that leaves it out";
}
