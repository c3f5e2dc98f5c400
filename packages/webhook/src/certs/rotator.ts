import type { X509Certificate } from "node:crypto";
import { backoffDelay, helpAt, jittered, Notifier, systemClock } from "@keelson/api";
import type { ObjectKey, ReadDeclaration } from "@keelson/api";
import { CustomResourceDefinition, Secret } from "@keelson/api/kinds";
import { isApiError, unlessForbidden, type Client } from "@keelson/client";
import type { KeyPair, RunContext } from "@keelson/manager";
import type { CertStore } from "./store.ts";
import { certificateMetrics, type CertificateMetrics } from "./metrics.ts";
import { certificatesIn, expiryOf } from "./pem.ts";
import { renamedByOverlay } from "./overlays.ts";
import { takeoverReporter } from "./takeover.ts";
import { KeyReplacement } from "./key-replacement.ts";
import { rotate, dueAt, nextRotationAt, type RotationPolicy, type RotationInput } from "./rotation.ts";
import { bundleOf, decode, encode, format, toBase64, type SecretData, type CertState } from "./secret.ts";
import { injectCaBundle, readTargets } from "./ca-injection.ts";
import type { InjectionTarget, InjectionTargetNames } from "./ca-injection.ts";

/** What one operator's certificates cover. */
export interface RotatorSpec {
  readonly policy: RotationPolicy;
  readonly secret: Required<ObjectKey>;
  readonly targets: readonly InjectionTargetNames[];
  /** Targets too, once they exist and call the same host. */
  readonly awaited: readonly InjectionTargetNames[];
  /** The Secret and the targets. */
  readonly reads: readonly ReadDeclaration[];
  /** Covered beside those that the targets name. */
  readonly hosts: readonly string[];
  /** Covered when the targets name none. */
  readonly fallbackHosts: readonly string[];
}

/** A timer drifts from the wall clock while a machine is suspended, so no sleep is longer than this. */
const maxSleep = 3_600_000;
/** More lost races in a row than this, which take some 10 s, have another cause: the namespace may be gone. */
const maxRaces = 8;

/**
 * Keeps the Secret and the `caBundle`s right, with any number of others doing the same. Every write is conditional on
 * what was read, so one replica wins each step and the rest follow it.
 */
export class CertRotator {
  readonly #spec: RotatorSpec;
  readonly #store: CertStore;
  readonly #context: RunContext;
  readonly #client: Client;
  /** The last intact content of the Secret, from which a damaged one is restored. */
  #lastIntact: CertState | undefined;
  /** Set while the keys are lost, and callers still trust them. */
  #replacement: KeyReplacement | undefined;
  #warned = new Set<string>();
  readonly #changes = new Notifier();
  #watchesAwaited = false;
  readonly #metrics: CertificateMetrics;

  constructor(spec: RotatorSpec, store: CertStore, context: RunContext) {
    this.#spec = spec;
    this.#store = store;
    this.#context = context;
    this.#metrics = certificateMetrics(context.metrics);
    this.#client = context.client.with({ signal: context.signal });
  }

  async run(): Promise<void> {
    const { signal, log } = this.#context;
    const changes = this.#changes;
    const { lifetime } = this.#spec.policy;
    const backoff = { initial: 50, max: Math.min(10_000, lifetime / 20) };
    let busy = false;
    for (const read of this.#spec.reads) this.#watch(read);
    this.#context.expose({
      inspect: (subject) => (subject ? undefined : this.#summary()),
      busy: () => busy || changes.pending,
    });

    for (let failures = 0; !signal.aborted;) {
      let wait: number;
      busy = true;
      try {
        wait = (await this.#sync()) - systemClock.now();
        // Replicas act at different times, so that they do not all make a key for a step that only one can take.
        if (wait > 0 && !this.#replacement) wait += jittered(Math.min(lifetime / 12, 10_000), [0, 1]);
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        wait = backoffDelay(backoff, failures++);
        if (!isWriteRace(error) || failures > maxRaces) {
          this.#metrics.errors.inc();
          this.#store.setClosedReason((error as Error).message);
          log.error(
            { err: error, ...helpAt("cannot-maintain-the-webhook-certificate") },
            "Cannot maintain the webhook certificate",
          );
        }
      }
      busy = false;
      await changes.wait(signal, { clock: systemClock, ms: Math.min(wait, maxSleep) });
    }
  }

  #watch(read: ReadDeclaration): void {
    const informer = this.#context.cache.watch(read);
    const report = takeoverReporter(this.#context);
    const onChange = (): void => {
      for (const object of informer.list()) report(informer.kind.kind, object);
      this.#changes.notify();
    };
    informer.subscribe(onChange);
    // What is deleted between a sync and the informer's first list makes no event.
    informer.whenSynced(this.#context.signal).then(onChange, () => {});
  }

  async #readTargets(): Promise<InjectionTarget[]> {
    const { operator } = this.#context;
    const [targets, awaited] = await Promise.all([
      readTargets(this.#client, this.#spec.targets, operator),
      unlessForbidden(readTargets(this.#client, this.#spec.awaited, operator)),
    ]);
    if (!awaited) return targets;
    if (!this.#watchesAwaited) for (const read of this.#spec.awaited) this.#watch(read);
    this.#watchesAwaited = true;
    const hosts = new Set(targets.flatMap(({ clientConfigs }) => clientConfigs.map(({ host }) => host)));
    const isOurs = ({ clientConfigs }: InjectionTarget): boolean =>
      clientConfigs.length > 0 && clientConfigs.every(({ host }) => hosts.has(host));
    return [...targets, ...awaited.filter(isOurs)];
  }

  /** Takes every step that is due now, and gives the time of the next. */
  async #sync(): Promise<number> {
    const { policy, secret: key } = this.#spec;
    const { log, operator } = this.#context;
    // In this order, a bundle that is injected is never older than the one that it replaces.
    const targets = await this.#readTargets();
    const secret = await this.#client.get(Secret, key);

    const input = this.#inputFor(targets);
    const trusted = targets.flatMap(({ clientConfigs }) =>
      clientConfigs.flatMap(({ caBundle }) => certificatesIn(fromBase64(caBundle))),
    );
    const { origin, state: stored } = decode(secret?.data ?? {}, trusted, input.hosts, input.now);
    if (origin === "intact") this.#lastIntact = stored;

    const lost = !this.#lastIntact && !stored.signer && !stored.leaf && !operator.dryRun;
    const inherited = lost ? trusted.filter((authority) => expiryOf(authority) > input.now) : [];
    if (inherited.length === 0) this.#replacement = undefined;

    let state = stored;
    let nextAt: number;
    let changed = false;
    if (secret?.metadata.annotations?.["cert-manager.io/certificate-name"]) {
      throw new Error(`cert-manager keeps Secret ${key.name}. Mount it and pass --webhook-cert-path, or name another.`);
    } else if (origin === "later") {
      const problem = `Secret ${key.name} has a later format than ${format}, so this version serves it but cannot renew it`;
      if (!stored.leaf) throw new Error(`${problem}. Upgrade the operator, or delete the Secret.`);
      this.#warnOnce(problem);
      nextAt = expiryOf(stored.leaf);
    } else if (origin === "foreign" && !this.#lastIntact && isServable(stored, input)) {
      nextAt = Math.min(
        dueAt(stored.leaf!, policy.lifetime),
        ...stored.authorities.map(expiryOf).filter((at) => at > input.now),
      );
    } else if (operator.dryRun && stored.leaf && expiryOf(stored.leaf) > input.now) {
      nextAt = expiryOf(stored.leaf);
    } else {
      if (inherited.length > 0) {
        const replacement = await this.#replaceKeys(inherited, targets, input);
        if (typeof replacement === "number") return replacement;
        state = replacement;
      } else {
        state = await rotate(this.#lastIntact ?? stored, input);
      }
      changed = !operator.dryRun && (state !== stored || origin !== "intact");
      if (changed) {
        await this.#writeSecret(secret, encode(state));
        const repaired = origin !== "intact" && this.#lastIntact !== undefined;
        log.info({ secret: key.name }, repaired ? "Restored the certificate Secret" : "Updated the certificate Secret");
      }
      this.#lastIntact = state;
      nextAt = nextRotationAt(state, policy);
    }

    // A target that refuses must hold up neither the others nor a renewal.
    const caBundle = toBase64(bundleOf(state));
    const injections = await Promise.allSettled(
      (operator.dryRun ? [] : targets).map(async (target) => {
        if (!(await injectCaBundle(this.#client, target, caBundle))) return;
        changed = true;
        log.info({ kind: target.kind.kind, name: target.name }, "Injected the caBundle");
      }),
    );
    if (this.#store.load(state.leaf!)) log.info(this.#summary(), "Loaded the certificate");
    for (const injection of injections) if (injection.status === "rejected") throw injection.reason;

    if (!this.#store.isOpen) await this.#checkNames(targets);
    const uncovered = input.hosts.filter((host) => !state.hosts.includes(host));
    if (uncovered.length === 0 || operator.dryRun) this.#store.open();
    else this.#store.setClosedReason(`the certificate does not cover ${uncovered.join(", ")} yet`);
    // A write can make another step due, which must not depend on a watch to notice it.
    return changed ? 0 : nextAt;
  }

  /** A configuration may be absent because it follows the rollout, or because it goes by another name. */
  async #checkNames(targets: readonly InjectionTarget[]): Promise<void> {
    const { name, installName = name, dryRun } = this.#context.operator;
    const inDoubt = targets.some(({ kind, resourceVersion, clientConfigs }) =>
      kind === CustomResourceDefinition
        ? clientConfigs.some(({ host }) => host.startsWith(`${installName}-webhook.`))
        : !resourceVersion,
    );
    const problem = inDoubt && !dryRun && (await renamedByOverlay(this.#context));
    if (problem) throw new Error(problem);
  }

  /** Takes a step towards replacing lost keys. Gives the state to store, or else the time of the next step. */
  async #replaceKeys(
    trusted: readonly X509Certificate[],
    targets: readonly InjectionTarget[],
    input: RotationInput,
  ): Promise<CertState | number> {
    if (!this.#replacement) {
      const problem = `Secret ${this.#spec.secret.name} has lost the keys that the API server trusts`;
      this.#context.log.warn(`${problem}. Unless another replica restores them, they will be replaced.`);
      this.#store.setClosedReason(problem);
      this.#replacement = new KeyReplacement(input);
    }
    const { state, publish, nextAt } = await this.#replacement.next(trusted, input);
    if (publish) {
      await Promise.all(targets.map((target) => injectCaBundle(this.#client, target, toBase64(bundleOf(publish)))));
    }
    return state ?? nextAt;
  }

  #inputFor(targets: readonly InjectionTarget[]): RotationInput {
    const { policy, hosts: extra, fallbackHosts } = this.#spec;
    for (const { kind, name, resourceVersion } of targets) {
      const problem = `${kind.kind} ${name} does not exist, so its webhooks are not called. Install the operator's manifests.`;
      this.#metrics.missing.set({ kind: kind.kind, name }, resourceVersion ? 0 : 1);
      if (resourceVersion) this.#warned.delete(problem);
      else this.#warnOnce(problem);
    }
    const clientConfigs = targets.flatMap((target) => target.clientConfigs);
    const named = clientConfigs.length > 0 ? clientConfigs.map(({ host }) => host) : fallbackHosts;
    return {
      policy,
      name: this.#context.operator.name,
      hosts: [...new Set([...named, ...extra])],
      trusts: ({ cert }: KeyPair) => clientConfigs.every(({ caBundle }) => fromBase64(caBundle).includes(cert)),
      now: systemClock.now(),
    };
  }

  async #writeSecret(secret: Secret | undefined, data: SecretData): Promise<void> {
    const key = this.#spec.secret;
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
    const { pair } = this.#store;
    const time = (ms: number | undefined): string | undefined => (ms ? new Date(ms).toISOString() : undefined);
    return {
      secret: this.#spec.secret.name,
      hosts: this.#lastIntact?.hosts,
      expires: time(pair && expiryOf(pair)),
      caSwitch: time(this.#lastIntact?.switchAt),
    };
  }

  #warnOnce(message: string): void {
    if (!this.#warned.has(message)) this.#context.log.warn(message);
    this.#warned.add(message);
  }
}

/** Whether a certificate that someone else put in the Secret can go on being served as it is. */
function isServable({ leaf, hosts, authorities }: CertState, { hosts: wanted, policy, now }: RotationInput): boolean {
  const lasting = (at: number): boolean => at > now;
  return (
    hosts.length === wanted.length && lasting(dueAt(leaf!, policy.lifetime)) && authorities.map(expiryOf).some(lasting)
  );
}

function isWriteRace(error: unknown): boolean {
  return isApiError(error, "Conflict") || isApiError(error, "AlreadyExists") || isApiError(error, "NotFound");
}

function fromBase64(text: string): string {
  return Buffer.from(text, "base64").toString();
}
