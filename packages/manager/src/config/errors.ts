/** A mistake in flags or configuration. Its message is all that the user needs. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
  /** 2 for a command line that cannot be read, as with Go's flags; otherwise 1. */
  readonly exitCode: number;

  constructor(message: string, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** Not a failure: `--help` was given. The message is the help. */
export class HelpRequested extends Error {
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
    const cost = distance(typed, bare(candidate));
    if (cost < least) [best, least] = [candidate, cost];
    if (typed.length > 3 && bare(candidate).includes(typed)) longer ??= candidate;
  }
  return best ?? longer;
}

/** Edits from one text to the other, where swapping neighbours is one. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const above = rows[i - 1]!;
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? rows[i - 2]![j - 2]! + 1 : Infinity;
      row.push(Math.min(above[j]! + 1, row[j - 1]! + 1, above[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1), swap));
    }
    rows.push(row);
  }
  return rows[a.length]![b.length]!;
}
