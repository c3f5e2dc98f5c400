import { inspect, types } from "node:util";
import { redact } from "./redact.ts";

const maxErrors = 20;

/**
 * What went wrong, for anything that can be thrown: the message, then whatever an aggregate's errors and the causes add.
 * It never throws, is never empty and holds no stack. No text is cut, so that redaction can follow.
 */
export function messageOf(error: unknown): string {
  const seen = new Set<unknown>();

  function describe(thrown: unknown): string {
    if (seen.has(thrown) || seen.size >= maxErrors) return "";
    seen.add(thrown);
    try {
      if (typeof thrown !== "object" || thrown === null) return String(thrown).trim();
      const { message, name, code, errors, cause, error: last, suppressed } = thrown as Record<string, unknown>;
      const own = typeof message === "string" && message.trim() ? message : "";
      if (!own && !types.isNativeError(thrown) && !(thrown instanceof Error)) return valueOf(thrown);

      const members = name === "SuppressedError" ? [last, suppressed] : Array.isArray(errors) ? errors : [];
      const omitted = members.length - (maxErrors - seen.size);
      const parts = [...new Set(members.slice(0, maxErrors).map(describe))].filter((part) => part && part !== own);
      if (omitted > 0) parts.push(`and ${omitted} more`);
      let text = [own, parts.join("; ")].filter(Boolean).join(": ");
      const why = cause == null ? "" : describe(cause);
      if (!text.includes(why)) text = text ? `${text} (${why})` : why;
      return text || `${String(name)}${code === undefined ? " with no message" : ` ${valueOf(code)}`}`;
    } catch {
      return "something was thrown that cannot be read";
    }
  }

  const text = describe(error);
  const saysNothing = !text || (typeof error !== "object" && typeof error !== "string") || error === null;
  return saysNothing ? `${text || "an empty string"} was thrown in place of an Error` : text;
}

/** A value on one line, without the fields that hold credentials. */
function valueOf(value: unknown): string {
  if (typeof value !== "object") return typeof value === "string" ? value : inspect(value);
  const seen = new Set<unknown>();
  const json = JSON.stringify(value, (_key, part: unknown) => {
    if (typeof part === "bigint") return String(part);
    if (part instanceof Error) return part.message;
    if (typeof part !== "object" || part === null) return part;
    return seen.has(part) ? "[repeated]" : (seen.add(part), part);
  });
  // A Response, a Map and the like have no fields of their own.
  if (json === "{}") return `${inspect(value, { depth: -1, customInspect: false })} was thrown in place of an Error`;
  return JSON.stringify(redact(JSON.parse(json)));
}

/** The error and its first few causes. */
export function causesOf(error: unknown): unknown[] {
  const chain = [error];
  for (let at = error; at instanceof Error && at.cause !== undefined && chain.length < 8; at = at.cause)
    chain.push(at.cause);
  return chain;
}
