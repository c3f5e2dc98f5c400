/**
 * A length of time: milliseconds, or Go's text such as `"30s"` and `"1h30m"`.
 *
 * @example
 * ```ts
 * const timeouts: Duration[] = ["1m30s", 90_000];
 * ```
 */
export type Duration = number | string;

const nanoseconds: Readonly<Record<string, bigint>> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: 1_000_000n,
  s: 1_000_000_000n,
  m: 60_000_000_000n,
  h: 3_600_000_000_000n,
};
const longestText = 128;

/**
 * A duration in milliseconds, perhaps negative. Text follows Go's `time.ParseDuration`; anything else throws.
 *
 * @example
 * ```ts
 * parseDuration("1m30s"); // 90000
 * ```
 */
export function parseDuration(duration: Duration): number {
  if (typeof duration === "number" && Number.isFinite(duration)) return duration;
  if (typeof duration !== "string") throw invalid(duration);
  if (duration.length > longestText) throw new RangeError(`A duration is at most ${longestText} characters long.`);
  const negative = duration.startsWith("-");
  const text = duration.replace(/^[+-]/, "");
  if (text === "0") return 0;
  const part = /(?=\.?\d)(\d*)(?:\.(\d*))?(ns|us|µs|μs|ms|s|m|h)/y;
  let total = 0n;
  do {
    const match = part.exec(text);
    if (!match) throw invalid(duration);
    const [, whole = "", fraction = "", unit = ""] = match;
    total += (BigInt(whole + fraction) * nanoseconds[unit]!) / 10n ** BigInt(fraction.length);
  } while (part.lastIndex < text.length);
  if (total > (negative ? 2n ** 63n : 2n ** 63n - 1n)) {
    throw new RangeError(`The duration "${duration}" is longer than 292 years, which is the most that Go can hold.`);
  }
  if (negative) total = -total;
  return Number(total / 1_000_000n) + Number(total % 1_000_000n) / 1e6;
}

/** Milliseconds as Go prints a duration, such as `1h30m0s` or `250ms`. */
export function formatDuration(ms: number): string {
  if (!Number.isFinite(ms)) throw invalid(ms);
  const size = Math.abs(ms);
  const total = BigInt(Math.trunc(size)) * 1_000_000n + BigInt(Math.round((size % 1) * 1e6));
  if (total === 0n) return "0s";
  const sign = ms < 0 ? "-" : "";
  if (total < 1000n) return `${sign}${total}ns`;
  if (total < 1_000_000n) return `${sign}${decimal(total, 3)}µs`;
  if (total < 1_000_000_000n) return `${sign}${decimal(total, 6)}ms`;
  const minutes = total / 60_000_000_000n;
  const head = minutes >= 60n ? `${minutes / 60n}h${minutes % 60n}m` : minutes > 0n ? `${minutes}m` : "";
  return `${sign}${head}${decimal(total % 60_000_000_000n, 9)}s`;
}

/** A time as Kubernetes stores it: RFC 3339, in UTC and whole seconds. */
export function timestamp(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, -5)}Z`;
}

/** A time with the six fractional digits that Leases and Events demand. */
export function microTime(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, -1)}000Z`;
}

function decimal(value: bigint, places: number): string {
  const digits = String(value).padStart(places + 1, "0");
  return `${digits.slice(0, -places)}.${digits.slice(-places)}`.replace(/\.?0*$/, "") || "0";
}

function invalid(value: unknown): Error {
  const shown = typeof value === "string" ? JSON.stringify(value) : String(value);
  return new RangeError(
    `${shown} is not a duration. Give text such as "30s" or "1h30m", with the units ns, us, ms, s, m and h, or in code a number of milliseconds.`,
  );
}
