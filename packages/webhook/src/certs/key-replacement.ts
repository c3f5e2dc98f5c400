import type { X509Certificate } from "node:crypto";
import { rotate, type RotationInput } from "./rotation.ts";
import type { CertState } from "./secret.ts";

/** The longest that each of the two waits below lasts. Both hold up a replica's start. */
const maxWait = 5000;

/** What to do now about lost keys. */
export interface ReplacementStep {
  /** A state whose authorities go into every `caBundle`, but which is not stored yet. */
  readonly publish?: CertState;
  /** The state to store and serve. */
  readonly state?: CertState;
  readonly nextAt: number;
}

/**
 * Replaces keys that the Secret has lost, while other replicas may still be serving with them. It first gives those
 * time to restore the Secret. Then it adds a new authority to the bundles, and stores it only once the API server has
 * had time to trust it, since every replica serves what is stored at once. The old authorities stay for `settleTime`.
 */
export class KeyReplacement {
  readonly #wait: number;
  readonly #restoreBy: number;
  #fresh: CertState | undefined;
  #trustedAt: number | undefined;

  constructor({ policy, now }: RotationInput) {
    this.#wait = Math.min(maxWait, policy.settleTime);
    this.#restoreBy = now + this.#wait;
  }

  /** `trusted` is what the bundles hold now, which may include what another new replica has published. */
  async next(trusted: readonly X509Certificate[], input: RotationInput): Promise<ReplacementStep> {
    const { policy, now } = input;
    if (now < this.#restoreBy) return { nextAt: this.#restoreBy };
    const fresh = (this.#fresh ??= await rotate({ authorities: [], hosts: [] }, input));
    const authorities = new Map([...trusted, ...fresh.authorities].map((each) => [each.fingerprint256, each]));
    const state = { ...fresh, authorities: [...authorities.values()], retireAt: now + policy.settleTime };
    if (!input.trusts(fresh.signer!)) {
      this.#trustedAt = undefined;
      return { publish: state, nextAt: 0 };
    }
    this.#trustedAt ??= now + this.#wait;
    return now < this.#trustedAt ? { nextAt: this.#trustedAt } : { state, nextAt: 0 };
  }
}
