import type { X509Certificate } from "node:crypto";
import { systemClock } from "@keelson/api";
import type { ObjectKey, ReadDeclaration } from "@keelson/api";
import { Secret } from "@keelson/api/kinds";
import { isApiError, type Client } from "@keelson/client";
import type { KeyPair, RunContext } from "@keelson/manager";
import { Alarm } from "./alarm.ts";
import type { Holder } from "./store.ts";
import { certificateMetrics, type CertificateMetrics } from "./metrics.ts";
import { certificatesIn, expiryOf } from "./pem.ts";
import { Replacement } from "./key-recovery.ts";
import { advance, dueAt, nextStep, type Policy, type Situation } from "./rotation.ts";
import { bundleOf, decode, encode, format, toBase64, type Data, type State } from "./secret.ts";
import { inject, readTargets, type Target, type Targets } from "./ca-injection.ts";

/** What one operator's certificates cover. */
export interface Plan {
  readonly policy: Policy;
  readonly secret: Required<ObjectKey>;
  readonly targets: readonly Targets[];
  /** The Secret and the targets. */
  readonly reads: readonly ReadDeclaration[];
  /** Covered beside those that the targets name. */
  readonly hosts: readonly string[];
  /** Covered when the targets name none. */
  readonly fallbackHosts: readonly string[];
}

/** A timer drifts from the wall clock while a machine is suspended, so no sleep is longer than this. */
const longestSleep = 3_600_000;
/** More lost races in a row than this, which take some 10 s, are no races: the namespace may be gone. */
const maxRaces = 8;

/**
 * Keeps the Secret and the `caBundle`s right, with any number of others doing the same. Every write is conditional on
 * what was read, so one replica wins each step and the rest follow it.
 */
export class Keeper {
  readonly #plan: Plan;
  readonly #holder: Holder;
  readonly #context: RunContext;
  readonly #client: Client;
  /** The last intact content of the Secret, from which a damaged one is restored. */
  #memory: State | undefined;
  /** Set while the keys are lost, and callers still trust them. */
  #replacement: Replacement | undefined;
  #warned = new Set<string>();
  readonly #metrics: CertificateMetrics;

  constructor(plan: Plan, holder: Holder, context: RunContext) {
    this.#plan = plan;
    this.#holder = holder;
    this.#context = context;
    this.#metrics = certificateMetrics(context.metrics);
    this.#client = context.client.with({ signal: context.signal });
  }

  async run(): Promise<void> {
    const { signal, cache, log } = this.#context;
    const alarm = new Alarm();
    let busy = false;
    for (const read of this.#plan.reads) {
      const informer = cache.watch(read);
      informer.subscribe(() => alarm.ring());
      // What is deleted between a pass and the informer's first list makes no event.
      informer.whenSynced(signal).then(
        () => alarm.ring(),
        () => {},
      );
    }
    this.#context.expose({
      inspect: (subject) => (subject ? undefined : this.#summary()),
      busy: () => busy || alarm.rung,
    });

    for (let failures = 0; !signal.aborted;) {
      let wait: number;
      busy = true;
      try {
        wait = (await this.#pass()) - systemClock.now();
        // Replicas wake at different times, so that they do not all make a key for a step that only one can take.
        if (wait > 0 && !this.#replacement) wait += Math.random() * Math.min(this.#plan.policy.lifetime / 12, 10_000);
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        wait = Math.min(50 * 2 ** failures++, 10_000, this.#plan.policy.lifetime / 20);
        if (!lostRace(error) || failures > maxRaces) {
          this.#metrics.errors.inc();
          this.#holder.explain((error as Error).message);
          log.error({ err: error }, "Cannot maintain the webhook certificate");
        }
      }
      busy = false;
      await alarm.sleep(Math.min(wait, longestSleep), signal);
    }
  }

  /** Takes every step that is due now, and gives the time of the next. */
  async #pass(): Promise<number> {
    const { policy, secret: key, targets: wanted } = this.#plan;
    const { log, operator } = this.#context;
    // In this order, a bundle that is injected is never older than the one that it replaces.
    const targets = await readTargets(this.#client, wanted);
    const secret = await this.#client.get(Secret, key);

    const situation = this.#situationOf(targets);
    const trusted = targets.flatMap(({ callers }) =>
      callers.flatMap(({ caBundle }) => certificatesIn(fromBase64(caBundle))),
    );
    const { origin, state: stored } = decode(secret?.data ?? {}, trusted, situation.hosts, situation.now);
    if (origin === "intact") this.#memory = stored;

    const lost = !this.#memory && !stored.signer && !stored.leaf && !operator.dryRun;
    const inherited = lost ? trusted.filter((authority) => expiryOf(authority) > situation.now) : [];
    if (inherited.length === 0) this.#replacement = undefined;

    let state = stored;
    let wake: number;
    let changed = false;
    if (secret?.metadata.annotations?.["cert-manager.io/certificate-name"]) {
      throw new Error(`cert-manager keeps Secret ${key.name}. Mount it and pass --webhook-cert-path, or name another.`);
    } else if (origin === "later") {
      const problem = `Secret ${key.name} has a later format than ${format}, so this version serves it but cannot renew it`;
      if (!stored.leaf) throw new Error(`${problem}. Upgrade the operator, or delete the Secret.`);
      this.#warnOnce(problem);
      wake = expiryOf(stored.leaf);
    } else if (origin === "foreign" && !this.#memory && isEnough(stored, situation)) {
      wake = Math.min(
        dueAt(stored.leaf!, policy.lifetime),
        ...stored.authorities.map(expiryOf).filter((at) => at > situation.now),
      );
    } else if (operator.dryRun && stored.leaf && expiryOf(stored.leaf) > situation.now) {
      wake = expiryOf(stored.leaf);
    } else {
      if (inherited.length > 0) {
        const replacement = await this.#replace(inherited, targets, situation);
        if (typeof replacement === "number") return replacement;
        state = replacement;
      } else {
        state = await advance(this.#memory ?? stored, situation);
      }
      changed = !operator.dryRun && (state !== stored || origin !== "intact");
      if (changed) {
        await this.#store(secret, encode(state));
        const repaired = origin !== "intact" && this.#memory !== undefined;
        log.info({ secret: key.name }, repaired ? "Restored the certificate Secret" : "Updated the certificate Secret");
      }
      this.#memory = state;
      wake = nextStep(state, policy);
    }

    // A target that refuses must hold up neither the others nor a renewal.
    const caBundle = toBase64(bundleOf(state));
    const injections = await Promise.allSettled(
      (operator.dryRun ? [] : targets).map(async (target) => {
        if (!(await inject(this.#client, target, caBundle))) return;
        changed = true;
        log.info({ kind: target.kind.kind, name: target.name }, "Injected the caBundle");
      }),
    );
    if (this.#holder.load(state.leaf!)) log.info(this.#summary(), "Loaded the certificate");
    for (const injection of injections) if (injection.status === "rejected") throw injection.reason;

    const uncovered = situation.hosts.filter((host) => !state.hosts.includes(host));
    if (uncovered.length === 0 || operator.dryRun) this.#holder.open();
    else this.#holder.explain(`the certificate does not cover ${uncovered.join(", ")} yet`);
    // A write can make another step due, which must not depend on a watch to notice it.
    return changed ? 0 : wake;
  }

  /** Takes a step towards replacing lost keys. Gives the state to store, or else the time of the next step. */
  async #replace(
    trusted: readonly X509Certificate[],
    targets: readonly Target[],
    situation: Situation,
  ): Promise<State | number> {
    if (!this.#replacement) {
      const problem = `Secret ${this.#plan.secret.name} has lost the keys that the API server trusts`;
      this.#context.log.warn(`${problem}. Unless another replica restores them, they will be replaced.`);
      this.#holder.explain(problem);
      this.#replacement = new Replacement(situation);
    }
    const { state, announce, wake } = await this.#replacement.next(trusted, situation);
    if (announce) {
      await Promise.all(targets.map((target) => inject(this.#client, target, toBase64(bundleOf(announce)))));
    }
    return state ?? wake;
  }

  #situationOf(targets: readonly Target[]): Situation {
    const { policy, hosts: extra, fallbackHosts } = this.#plan;
    for (const { kind, name, resourceVersion } of targets) {
      const problem = `${kind.kind} ${name} does not exist, so its webhooks are not called. Install the operator's manifests.`;
      this.#metrics.missing.set({ kind: kind.kind, name }, resourceVersion ? 0 : 1);
      if (resourceVersion) this.#warned.delete(problem);
      else this.#warnOnce(problem);
    }
    const callers = targets.flatMap((target) => target.callers);
    const named = callers.length > 0 ? callers.map(({ host }) => host) : fallbackHosts;
    return {
      policy,
      name: this.#context.operator.name,
      hosts: [...new Set([...named, ...extra])],
      trusts: ({ cert }: KeyPair) => callers.every(({ caBundle }) => fromBase64(caBundle).includes(cert)),
      now: systemClock.now(),
    };
  }

  async #store(secret: Secret | undefined, data: Data): Promise<void> {
    const key = this.#plan.secret;
    const entries = Object.entries(data);
    if (secret) {
      const merge = {
        metadata: { resourceVersion: secret.metadata.resourceVersion },
        data: Object.fromEntries(entries.map(([name, value]) => [name, value ?? null])),
      };
      await this.#client.patch(Secret, key, { merge });
    } else {
      // RBAC can limit `create` to one name only for an apply. With a version that no Secret has, it creates or conflicts.
      const present = Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
      await this.#client.apply(Secret, { metadata: { ...key, resourceVersion: "1" }, data: present });
    }
  }

  #summary(): object {
    const { pair } = this.#holder;
    const time = (ms: number | undefined): string | undefined => (ms ? new Date(ms).toISOString() : undefined);
    return {
      secret: this.#plan.secret.name,
      hosts: this.#memory?.hosts,
      expires: time(pair && expiryOf(pair)),
      caSwitch: time(this.#memory?.switchAt),
    };
  }

  #warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.#context.log.warn(message);
    this.#warned.add(message);
  }
}

/** Whether a certificate that someone else put in the Secret can go on being served as it is. */
function isEnough({ leaf, hosts, authorities }: State, { hosts: wanted, policy, now }: Situation): boolean {
  const lasting = (at: number): boolean => at > now;
  return (
    hosts.length === wanted.length && lasting(dueAt(leaf!, policy.lifetime)) && authorities.map(expiryOf).some(lasting)
  );
}

function lostRace(error: unknown): boolean {
  return isApiError(error, "Conflict") || isApiError(error, "AlreadyExists") || isApiError(error, "NotFound");
}

function fromBase64(text: string): string {
  return Buffer.from(text, "base64").toString();
}
