import type { X509Certificate } from "node:crypto";
import { advance, type Situation } from "./rotation.ts";
import type { State } from "./secret.ts";

/** The longest that each of the two waits below lasts. Both hold up a replica's start. */
const longestWait = 5000;

/** What to do now about lost keys. */
export interface Step {
  /** A state whose authorities go into every `caBundle`, but which is not stored yet. */
  readonly announce?: State;
  /** The state to store and serve. */
  readonly state?: State;
  readonly wake: number;
}

/**
 * Replaces keys that the Secret has lost, while other replicas may still be serving with them. It first gives those
 * time to restore the Secret. Then it adds a new authority to the bundles, and stores it only once the API server has
 * had time to trust it, since every replica serves what is stored at once. The old authorities stay for `settleTime`.
 */
export class Replacement {
  readonly #wait: number;
  readonly #restoreBy: number;
  #fresh: State | undefined;
  #trustedAt: number | undefined;

  constructor({ policy, now }: Situation) {
    this.#wait = Math.min(longestWait, policy.settleTime);
    this.#restoreBy = now + this.#wait;
  }

  /** `trusted` is what the bundles hold now, which may include what another new replica has announced. */
  async next(trusted: readonly X509Certificate[], situation: Situation): Promise<Step> {
    const { policy, now } = situation;
    if (now < this.#restoreBy) return { wake: this.#restoreBy };
    const fresh = (this.#fresh ??= await advance({ authorities: [], hosts: [] }, situation));
    const authorities = new Map([...trusted, ...fresh.authorities].map((each) => [each.fingerprint256, each]));
    const state = { ...fresh, authorities: [...authorities.values()], retireAt: now + policy.settleTime };
    if (!situation.trusts(fresh.signer!)) {
      this.#trustedAt = undefined;
      return { announce: state, wake: 0 };
    }
    this.#trustedAt ??= now + this.#wait;
    return now < this.#trustedAt ? { wake: this.#trustedAt } : { state, wake: 0 };
  }
}
