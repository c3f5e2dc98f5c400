import { editDistance } from "@keelson/api";

/** A mistake in flags or configuration. Its message is all that the user needs. */
export class ConfigError extends Error {
  /** The error's name. */
  override readonly name = "ConfigError";
  /** 2 for a command line that cannot be read, as with Go's flags; otherwise 1. */
  readonly exitCode: number;

  /** Takes the message for the user, and the exit code. */
  constructor(message: string, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** Not a failure: `--help` was given. The message is the help. */
export class HelpRequested extends Error {
  /** The error's name. */
  override readonly name = "HelpRequested";
}

/** The candidate that `word` is most likely a misspelling of, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const bare = (text: string): string => text.toLowerCase().replace(/[-_\s]/g, "");
  const typed = bare(word.slice(0, 100));
  let best: string | undefined;
  let least = Math.max(1, Math.floor(typed.length / 3)) + 1;
  let longer: string | undefined;
  for (const candidate of candidates) {
    const cost = editDistance(typed, bare(candidate));
    if (cost < least) [best, least] = [candidate, cost];
    if (typed.length > 3 && bare(candidate).includes(typed)) longer ??= candidate;
  }
  return best ?? longer;
}
