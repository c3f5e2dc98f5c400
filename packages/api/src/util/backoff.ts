/** The least and the greatest factor by which a delay is multiplied, at random. */
export type Jitter = readonly [least: number, greatest: number];

/** A delay that doubles from `initial` to `max`, in milliseconds. Jitter applies after the cap. */
export interface Backoff {
  readonly initial: number;
  readonly max: number;
  readonly jitter?: Jitter;
}

/** The delay before a retry. `retries` counts those before it, so 0 gives `initial`. */
export function backoffDelay({ initial, max, jitter }: Backoff, retries: number): number {
  const delay = Math.min(max, initial * 2 ** retries);
  return jitter ? jittered(delay, jitter) : delay;
}

/** Spreads a delay, so that many who wait for it do not all act at once. */
export function jittered(ms: number, [least, greatest]: Jitter): number {
  return ms * (least + (greatest - least) * Math.random());
}
