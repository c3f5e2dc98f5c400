// The serving certificate as a runnable. It fills a `CertStore` from mounted files (certwatcher.ts), or else from a
// Secret that the replicas maintain together (rotator.ts, which takes the steps that rotation.ts decides).
//
// - `ready` opens only with a valid certificate in memory, and closes only when that expires or the runnable stops.
// - A new CA is in every `caBundle` before its certificates are served, unless no usable certificate is left.
// - There is no leader: every write is conditional on the version that was read.
// - Keys are never logged, and are stored only in the Secret.
import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { formatDuration, isDnsSubdomain, ownNamespace, parseDuration } from "@keelson/api";
import type { Declarations, Duration } from "@keelson/api";
import { Secret } from "@keelson/api/kinds";
import { gate } from "@keelson/manager";
import type { Gate, KeyPair, OperatorInfo, RunContext, Runnable } from "@keelson/manager";
import { watchCertFiles } from "./certwatcher.ts";
import { CertStore } from "./store.ts";
import { CertRotator, type RotatorSpec } from "./rotator.ts";
import { certificateMetrics } from "./metrics.ts";
import { expiryOf } from "./pem.ts";
import type { RotationPolicy } from "./rotation.ts";
import { awaitedBeside, readWebhooks, targetsOf, type ConfiguredWebhook } from "./ca-injection.ts";

/** Options of `certificates`. None applies under `--webhook-cert-path`. */
export interface CertificatesOptions {
  /** The Secret, in the operator's namespace, that holds the keys. Default: `OPERATOR-webhook-cert`. */
  readonly secret?: string;
  /** DNS names and IP addresses to cover beside those that the webhook configurations and CRDs name. */
  readonly hosts?: readonly string[];
  /** How long a serving certificate lasts. It is renewed when half is left. Default: 90 days. */
  readonly lifetime?: Duration;
  /** How long a certificate authority lasts. It is renewed when half is left. Default: 5 years. */
  readonly caLifetime?: Duration;
  /** How long a new authority is in every `caBundle` before it is used. Default: 10 minutes. */
  readonly settleTime?: Duration;
}

/** Keeps a serving certificate in memory on every replica, and makes the API server trust it. */
export interface Certificates extends Runnable {
  /** Opens once the certificate covers every host and every `caBundle` is set, and stays open while it is valid. */
  readonly ready: Gate;
}

/** What a webhook server needs of its certificates. */
export interface ServingCertificate {
  /** Covers the webhook configurations and CRDs that a server declares. */
  addServer(declare: (operator: OperatorInfo) => Declarations): void;
  current(): KeyPair;
  /** The entries of the live configurations. With a mounted certificate, the operator has no right to read them. */
  configured(): Promise<ConfiguredWebhook[]> | undefined;
  subscribe(listener: (pair: KeyPair) => void): () => void;
}

const day = 86_400_000;

/**
 * Makes the certificates for a `webhookServer`: its own, or those in `--webhook-cert-path` if that is given.
 *
 * @example
 * ```ts
 * const certs = certificates({ lifetime: "720h" });
 * manager.add(webhookServer({ certs }).enforce(Site));
 * ```
 */
export function certificates(options: CertificatesOptions = {}): Certificates {
  return new CertProvider(options);
}

/** The server's side of what `certificates` made. */
export function servingCertificateOf(certs: Certificates): ServingCertificate {
  if (!(certs instanceof CertProvider)) throw new Error("webhookServer needs {certs}, made by certificates()");
  return certs;
}

class CertProvider implements Certificates, ServingCertificate {
  readonly name = "certificates";
  readonly leader = false;
  readonly ready = gate("certificates", { reason: "no certificate is loaded yet", keeper: this });
  readonly #store = new CertStore(this.ready);
  readonly #servers: ((operator: OperatorInfo) => Declarations)[] = [];
  readonly #options: CertificatesOptions;
  readonly #policy: RotationPolicy;
  #readWebhooks: (() => Promise<ConfiguredWebhook[]>) | undefined;

  constructor(options: CertificatesOptions) {
    if (options.secret !== undefined && !isDnsSubdomain(options.secret)) {
      throw new Error(`certificates: secret must be a DNS subdomain, not ${JSON.stringify(options.secret)}`);
    }
    for (const host of options.hosts ?? []) {
      if (isIP(host) || isDnsSubdomain(host)) continue;
      throw new Error(`certificates: ${JSON.stringify(host)} is neither a lower-case DNS name nor an IP address`);
    }
    this.#options = options;
    this.#policy = policyOf(options);
  }

  addServer(declare: (operator: OperatorInfo) => Declarations): void {
    this.#servers.push(declare);
  }

  current(): KeyPair {
    if (!this.#store.pair) throw new Error("No webhook certificate is loaded. Wait for certs.ready.");
    return this.#store.pair;
  }

  configured(): Promise<ConfiguredWebhook[]> | undefined {
    return this.#readWebhooks?.();
  }

  subscribe(listener: (pair: KeyPair) => void): () => void {
    return this.#store.subscribe(listener);
  }

  declare(operator: OperatorInfo): Declarations {
    if (operator.webhookCertPath) return {};
    const { secret, targets, awaited, reads } = this.#specFor(operator);
    return {
      reads,
      permissions: [
        { kind: Secret, namespace: ownNamespace, names: [secret.name], verbs: ["create", "patch"] },
        ...targets.map((target) => ({ ...target, verbs: ["patch" as const] })),
        // These are no reads, so that an operator whose roles lack them still starts.
        ...awaited.map((target) => ({ ...target, verbs: ["get", "list", "watch", "patch"] as const })),
      ],
    };
  }

  // Callers check a certificate against real time, so nothing here follows `context.clock`, which tests advance.
  async run(context: RunContext): Promise<void> {
    const { operator } = context;
    const { expiry, lifetime } = certificateMetrics(context.metrics);
    const unsubscribe = this.#store.subscribe((pair) => {
      const validity = expiryOf(pair) - Date.parse(new X509Certificate(pair.cert).validFrom);
      expiry.set(expiryOf(pair) / 1000);
      // Its own are backdated, so their dates overstate it.
      lifetime.set((operator.webhookCertPath ? validity : this.#policy.lifetime) / 1000);
    });
    try {
      if (operator.webhookCertPath) return await watchCertFiles(operator.webhookCertPath, this.#store, context);
      const spec = this.#specFor(operator);
      this.#readWebhooks = () => readWebhooks(context.client, [...spec.targets, ...spec.awaited]);
      await new CertRotator(spec, this.#store, context).run();
    } finally {
      unsubscribe();
      this.#store.clear();
    }
  }

  #specFor(operator: OperatorInfo): RotatorSpec {
    const { namespace, installName = operator.name } = operator;
    const { secret: name = `${installName}-webhook-cert`, hosts = [] } = this.#options;
    const servers = this.#servers.map((declare) => declare(operator));
    const targets = targetsOf(servers);
    const services = servers.flatMap(({ ports = [] }) => ports.flatMap(({ service }) => service ?? []));
    return {
      policy: this.#policy,
      secret: { namespace, name },
      targets,
      awaited: awaitedBeside(targets),
      reads: [{ kind: Secret, namespace: ownNamespace, names: [name] }, ...targets],
      hosts,
      fallbackHosts: (services.length > 0 ? services : [`${installName}-webhook`]).map(
        (each) => `${each}.${namespace}.svc`,
      ),
    };
  }
}

function policyOf(options: CertificatesOptions): RotationPolicy {
  const caLifetime = parseDuration(options.caLifetime ?? 5 * 365 * day);
  const lifetime = parseDuration(options.lifetime ?? Math.min(90 * day, caLifetime));
  const settleTime = parseDuration(options.settleTime ?? Math.min(600_000, caLifetime / 12));
  // X.509 counts in whole seconds.
  if (lifetime < 3000) throw new Error(`certificates: lifetime must be at least 3s, not ${formatDuration(lifetime)}`);
  if (caLifetime < lifetime) throw new Error("certificates: caLifetime must be at least as long as lifetime");
  if (settleTime < 0 || settleTime > caLifetime / 6) {
    throw new Error(
      "certificates: settleTime must be between 0 and a sixth of caLifetime, to end before the old CA does",
    );
  }
  return { lifetime, caLifetime, settleTime };
}
