// The manager's logger. Every finished line is redacted (`redact.ts`), so no field, binding or error can bypass that.
// `redactor.ts` adds the values of the Secrets that one reconcile or request has handled.
import pino from "pino";
import type { Logger } from "pino";
import type { Logger as AnyLogger } from "@keelson/api";
import { messageOf } from "./error-message.ts";
import { mayHoldSecrets, redact } from "./redact.ts";

/** The levels of `--log-level`, most verbose first. */
export const logLevels = ["trace", "debug", "info", "warn", "error", "fatal", "silent"] as const;

/** Where log lines go. One that says `isTTY` gets readable lines instead of JSON. */
export interface LogDestination {
  /** Takes one line of the log. */
  write(line: string): unknown;
  /** Whether it is a terminal. */
  readonly isTTY?: boolean;
}

/** Options of `createLogger`. */
export interface LoggerOptions {
  /** `info` by default. */
  readonly level?: string;
  /** Standard error by default. */
  readonly destination?: LogDestination;
}

/**
 * Makes a logger that leaves out Secrets' data and credentials, wherever in a line they are.
 * Assigning to its `level` changes that of all its children, old and new.
 */
export function createLogger({ level = "info", destination }: LoggerOptions = {}): Logger {
  const sink = destination ?? pino.destination({ dest: 2, sync: true });
  const readable = (destination ?? process.stderr).isTTY === true;
  const colour = readable && !destination && process.stderr.hasColors();
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: serializeError, error: serializeError },
    },
    {
      // The finished line is the one place that fields, children's bindings, errors and the message all pass.
      write(line) {
        if (!readable && !mayHoldSecrets.test(line)) return void sink.write(line);
        const entry = redact(JSON.parse(line)) as Record<string, unknown>;
        sink.write(`${readable ? forTerminal(entry, colour) : JSON.stringify(entry)}\n`);
      },
    },
  );
}

/** pino's serializer throws on a frozen error, and on an aggregate that holds itself. */
function serializeError(error: Error): unknown {
  try {
    const fields = pino.stdSerializers.err(error);
    return error instanceof Error && !error.message ? Object.assign(fields, { message: messageOf(error) }) : fields;
  } catch {
    return { message: messageOf(error) };
  }
}

/** The fields by which lines are found. */
const fixedFields = new Set([
  "level",
  "time",
  "controller",
  "controllerGroup",
  "controllerKind",
  "reconcileID",
  "trace_id",
  "span_id",
]);

type Streams = Record<symbol, (LogDestination & { rewrite?(text: string): string }) | undefined>;

/** A text as `rewriteLines` would have it in this logger's lines. */
export function rewritten(log: AnyLogger, text: string): string {
  return (log as unknown as Streams)[pino.symbols.streamSym]?.rewrite?.(text) ?? text;
}

/** Passes every text in the lines of one child logger, and of its children old and new, through `rewrite`. */
export function rewriteLines(log: AnyLogger, rewrite: (text: string) => string): void {
  const streams = log as unknown as Streams;
  const stream = streams[pino.symbols.streamSym];
  if (!stream) return;
  const walk = (value: unknown): unknown => {
    if (typeof value === "string") return rewrite(value);
    if (typeof value === "number") return rewrite(String(value)) === String(value) ? value : rewrite(String(value));
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(walk);
    const { type, data } = value as { type?: unknown; data?: unknown };
    if (type === "Buffer" && Array.isArray(data)) return rewrite(Buffer.from(data).toString());
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [rewrite(key), walk(field)]));
  };
  streams[pino.symbols.streamSym] = {
    rewrite,
    write(line) {
      const fields = Object.entries(JSON.parse(line) as object);
      const entry = Object.fromEntries(fields.map(([key, value]) => [key, fixedFields.has(key) ? value : walk(value)]));
      return stream.write(`${JSON.stringify(entry)}\n`);
    },
  };
}

const colours: Readonly<Record<string, number>> = { info: 32, warn: 33, error: 31, fatal: 31 };
const grey = 90;

function forTerminal({ time, level, msg = "", ...fields }: Record<string, unknown>, colour: boolean): string {
  const paint = (code: number, text: string): string => (colour ? `\x1b[${code}m${text}\x1b[0m` : text);
  const words = [
    paint(grey, String(time).slice(11, 23)),
    paint(colours[String(level)] ?? grey, String(level).toUpperCase().padEnd(5)),
    printable(typeof msg === "string" ? msg : JSON.stringify(msg)),
  ];
  const stacks: string[] = [];
  for (const [key, value] of Object.entries(fields)) {
    const {
      stack,
      type: _type,
      message: _message,
      ...details
    } = (typeof value === "object" ? (value ?? {}) : {}) as Record<string, unknown>;
    const isError = typeof stack === "string";
    if (isError) stacks.push(`    ${printable(stack)}`);
    if (isError && Object.keys(details).length === 0) continue;
    const text =
      typeof value === "string" && /^[^\s"]+$/.test(value) ? value : JSON.stringify(isError ? details : value);
    words.push(paint(grey, `${printable(key)}=`) + printable(text));
  }
  return [words.join(" "), ...stacks].join("\n");
}

/** Text from the cluster must not steer the terminal, nor pass for a line of its own. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (char) =>
    char === "\n" ? "\n    " : `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
}
