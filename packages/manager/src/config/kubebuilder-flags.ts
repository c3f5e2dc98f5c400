// The flags of kubebuilder's main.go that are no options of ours, so that its Deployment can start a keelson operator.
import { parseBoolean } from "./coerce.ts";
import { ConfigError } from "./errors.ts";
import type { Flag, ParsedFlags } from "./flag-parser.ts";

const ignored = "Accepted, and changes nothing:";

/** They are for the help and the parser. Only the first two have an effect. */
export const kubebuilderFlags: readonly Flag[] = [
  { name: "zap-log-level", value: "LEVEL", description: "As --log-level: debug, info, error, panic or a verbosity." },
  { name: "zap-devel", description: "Log at the level debug, unless another is given." },
  { name: "zap-encoder", value: "NAME", description: `${ignored} the log is JSON, except in a terminal.` },
  { name: "zap-time-encoding", value: "NAME", description: `${ignored} times are in RFC 3339.` },
  { name: "zap-stacktrace-level", value: "LEVEL", description: `${ignored} a logged error has its stack.` },
  { name: "enable-http2", description: `${ignored} the servers speak HTTP/1.1, as all their callers do.` },
];

/** The level that zap's flags ask for, if any. */
export function zapLogLevel({ given }: ParsedFlags): string | undefined {
  const level = given.get("zap-log-level")?.at(-1)!.toLowerCase();
  if (level === undefined) return parseBoolean(given.get("zap-devel")?.at(-1) ?? "false") ? "debug" : undefined;
  if (/^[1-9]\d*$/.test(level)) return level === "1" ? "debug" : "trace";
  if (level === "panic") return "fatal";
  if (["debug", "info", "warn", "error"].includes(level)) return level;
  throw new ConfigError(`--zap-log-level: ${JSON.stringify(level)} is not debug, info, error, panic or a number`, 2);
}
