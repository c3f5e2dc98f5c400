import { formatDuration, formatSelector, isDnsLabel, isDnsSubdomain, parseDuration, systemClock } from "@keelson/api";
import type { Clock, Duration, Kind } from "@keelson/api";
import { inCluster } from "@keelson/client";
import { parseAddress } from "./address.ts";
import { logLevels } from "../observability/log.ts";
import type { LogDestination } from "../observability/log.ts";
import { leaseSuffix } from "../election/peers.ts";

/** The Lease that replicas compete for. The timings mean what they do in client-go. */
export interface LeaseOptions {
  /** The operator's name by default. A shard adds a digest of its selector. */
  readonly name?: string;
  /** The operator's namespace by default. */
  readonly namespace?: string;
  /** How long others wait for a silent leader. 15 s by default. */
  readonly duration?: Duration;
  /** How long the leader works on without a renewal. 10 s by default. */
  readonly renewDeadline?: Duration;
  /** The time between renewals. 2 s by default. */
  readonly retryPeriod?: Duration;
}

/** How a manager runs. Only the name is required. */
export interface ManagerOptions {
  /** A DNS label. It names the Lease, the field managers and the generated objects. */
  readonly name: string;
  /** The kinds whose CRDs the operator's manifests install. */
  readonly installs?: readonly Kind[];
  readonly kubeconfig?: string;
  readonly context?: string;
  /** Its own namespace. By default `POD_NAMESPACE`, else the service account's, else the context's. */
  readonly namespace?: string;
  /** On inside a cluster, off outside. A dry run never takes the Lease. */
  readonly leaderElect?: boolean;
  readonly lease?: LeaseOptions;
  /** `:8081` by default. `0` is off, and `127.0.0.1:0` picks a free port. */
  readonly healthProbeBindAddress?: string;
  /** Likewise, but off by default. */
  readonly metricsBindAddress?: string;
  /** Serve metrics over TLS, to callers whom the API server allows. True by default. */
  readonly metricsSecure?: boolean;
  /** The loopback port for `keelson explain`. 8082 by default; 0 is off. */
  readonly explainPort?: number;
  /** 9443 by default. */
  readonly webhookPort?: number;
  /** A folder with `tls.crt` and `tls.key`, in place of the operator's own certificates. */
  readonly webhookCertPath?: string;
  /** Every namespace by default. */
  readonly watchNamespaces?: readonly string[];
  /** Makes this operator one shard, with a Lease of its own. */
  readonly watchLabelSelector?: string;
  /** Names to switch on, `-name` to switch one off, and `*` for the rest. Everything by default. */
  readonly controllers?: readonly string[];
  /** Sends every write as a dry run. */
  readonly dryRun?: boolean;
  /** `info` by default. */
  readonly logLevel?: string;
  /** Standard error by default. */
  readonly logDestination?: LogDestination;
  /** A limit on requests to the API server. None by default. */
  readonly rateLimit?: { readonly qps: number; readonly burst: number };
  /** How long work under way may go on once told to stop. 20 s by default. */
  readonly drainTimeout?: Duration;
  /** How long servers behind a Service go on answering at shutdown. 5 s by default. */
  readonly shutdownDelay?: Duration;
  /** Values for the runnables' own flags. They are read when a runnable starts. */
  readonly flags?: Readonly<Record<string, string | undefined>>;
  /** `process.env` by default. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** The runnables' clock, which a test may advance. */
  readonly clock?: Clock;
  /** The clock of leases, watches and drains. */
  readonly connectionClock?: Clock;
}

/** A Lease's name and timings, in milliseconds. */
export interface ResolvedLease {
  readonly name: string;
  readonly namespace?: string;
  readonly duration: number;
  readonly renewDeadline: number;
  readonly retryPeriod: number;
}

type StillOptional = "kubeconfig" | "context" | "namespace" | "webhookCertPath" | "watchLabelSelector" | "rateLimit";
type NotData = "logDestination" | "flags" | "env" | "clock" | "connectionClock";

/** A manager's settings with the defaults filled in, and durations in milliseconds. */
export interface ResolvedOptions
  extends Required<Omit<ManagerOptions, StillOptional | NotData>>, Pick<ManagerOptions, StillOptional> {
  readonly lease: ResolvedLease;
  readonly drainTimeout: number;
  readonly shutdownDelay: number;
}

/** Fills in the defaults. Throws an error that names the first option that is wrong. */
export function resolveOptions(options: ManagerOptions): ResolvedOptions {
  const { name, env = process.env, dryRun = false, logLevel = "info", rateLimit } = options;
  const selector = checked("watchLabelSelector", () => formatSelector(options.watchLabelSelector ?? "")) || undefined;
  const resolved: ResolvedOptions = {
    name: label("name", name),
    installs: options.installs ?? [],
    kubeconfig: options.kubeconfig,
    context: options.context,
    namespace: optionalLabel("namespace", options.namespace || env.POD_NAMESPACE),
    leaderElect: !dryRun && (options.leaderElect ?? inCluster(env)),
    lease: resolveLease(options.lease ?? {}, name, selector),
    healthProbeBindAddress: address("healthProbeBindAddress", options.healthProbeBindAddress ?? ":8081"),
    metricsBindAddress: address("metricsBindAddress", options.metricsBindAddress ?? "0"),
    metricsSecure: options.metricsSecure ?? true,
    explainPort: port("explainPort", options.explainPort ?? 8082),
    webhookPort: port("webhookPort", options.webhookPort ?? 9443),
    webhookCertPath: options.webhookCertPath || undefined,
    watchNamespaces: [...new Set(options.watchNamespaces)].map((each) => label("watchNamespaces", each)),
    watchLabelSelector: selector,
    controllers: options.controllers?.length ? options.controllers : ["*"],
    dryRun,
    logLevel,
    rateLimit,
    drainTimeout: span("drainTimeout", options.drainTimeout ?? "20s"),
    shutdownDelay: span("shutdownDelay", options.shutdownDelay ?? "5s"),
  };
  if (!(logLevels as readonly string[]).includes(logLevel)) {
    throw wrong("logLevel", `${JSON.stringify(logLevel)} is not one of ${logLevels.join(", ")}`);
  }
  if (rateLimit && !(rateLimit.qps > 0 && rateLimit.burst >= 1)) {
    throw wrong("rateLimit", "qps must be above 0 and burst at least 1");
  }
  return resolved;
}

/** The two clocks of a manager. */
export function clocksOf(options: ManagerOptions): { clock: Clock; connectionClock: Clock } {
  return { clock: options.clock ?? systemClock, connectionClock: options.connectionClock ?? systemClock };
}

function resolveLease(lease: LeaseOptions, operator: string, selector: string | undefined): ResolvedLease {
  const name = (lease.name ?? operator) + (selector ? leaseSuffix(selector) : "");
  if (!isDnsSubdomain(name)) throw wrong("lease.name", `${JSON.stringify(name)} is not a DNS subdomain`);
  const duration = span("lease.duration", lease.duration ?? "15s");
  const renewDeadline = span("lease.renewDeadline", lease.renewDeadline ?? "10s");
  const retryPeriod = span("lease.retryPeriod", lease.retryPeriod ?? "2s");
  if (!(duration > renewDeadline && renewDeadline > 1.2 * retryPeriod && retryPeriod > 0)) {
    const given = [duration, renewDeadline, retryPeriod].map((ms) => formatDuration(ms)).join(", ");
    throw wrong("lease", `it needs duration > renewDeadline > 1.2 × retryPeriod > 0, but they are ${given}`);
  }
  return { name, namespace: optionalLabel("lease.namespace", lease.namespace), duration, renewDeadline, retryPeriod };
}

function wrong(option: string, why: string, cause?: unknown): Error {
  return new Error(`The option ${option} is wrong: ${why}`, cause === undefined ? {} : { cause });
}

function checked<T>(option: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw wrong(option, (error as Error).message, error);
  }
}

function label(option: string, text: string): string {
  if (typeof text === "string" && isDnsLabel(text)) return text;
  throw wrong(option, `${JSON.stringify(text)} is not a DNS label (at most 63 lower-case letters, digits and dashes)`);
}

function optionalLabel(option: string, text: string | undefined): string | undefined {
  return text ? label(option, text) : undefined;
}

function address(option: string, text: string): string {
  checked(option, () => parseAddress(text));
  return text;
}

function port(option: string, value: number): number {
  if (Number.isInteger(value) && value >= 0 && value <= 65_535) return value;
  throw wrong(option, `${value} is not a port from 0 to 65535`);
}

function span(option: string, duration: Duration): number {
  const ms = checked(option, () => parseDuration(duration));
  if (ms < 0) throw wrong(option, "it must not be negative");
  return ms;
}
