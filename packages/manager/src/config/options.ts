// The manager's options. `optionTable` states each one's flag, default and check once, for code and for the command
// line alike. A new option is a field of `ManagerOptions` and a row there.
import { formatDuration, isDnsSubdomain } from "@keelson/api";
import type { Clock, Duration, Kind } from "@keelson/api";
import { inCluster } from "@keelson/client";
import { logLevels } from "../observability/log.ts";
import type { LogDestination } from "../observability/log.ts";
import { ConfigError } from "./errors.ts";
import type { Flag, ParsedFlags } from "./flag-parser.ts";
import * as types from "./option-types.ts";
import { leaseSuffix } from "./shards.ts";

/** The Lease that replicas compete for. The timings mean what they do in client-go. */
export interface LeaseOptions {
  /** The install's name by default. A shard adds a digest of its selector. */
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
  /**
   * For one of several installs in a cluster: names its Lease, Secret, Service and webhook configurations. Finalizers
   * and field managers keep `name`, so that objects can move from one install to another.
   */
  readonly installName?: string;
  /** The kinds whose CRDs the operator's manifests install. */
  readonly installs?: readonly Kind[];
  /** The path of a kubeconfig. By default `KUBECONFIG`, else the Pod's service account, else `~/.kube/config`. */
  readonly kubeconfig?: string;
  /** The kubeconfig's context to use. By default it is the current one. */
  readonly context?: string;
  /** Its own namespace. By default `POD_NAMESPACE`, else the service account's, else the context's. */
  readonly namespace?: string;
  /** Works only while it holds the Lease. On inside a cluster, off outside. A dry run never takes the Lease. */
  readonly leaderElect?: boolean;
  /** Has every replica reconcile a share of the keys, where only the leader would work. It turns `leaderElect` on. */
  readonly activeActive?: boolean;
  /** The name and timings of the Lease that replicas compete for. */
  readonly lease?: LeaseOptions;
  /** Where `/healthz` and `/readyz` are served. `:8081` by default. `0` is off, and `127.0.0.1:0` picks a free port. */
  readonly healthProbeBindAddress?: string;
  /** Where `/metrics` is served, such as `:8443`. By default it is `0`, which is off. */
  readonly metricsBindAddress?: string;
  /** Serve metrics over TLS, to callers whom the API server allows. True by default. */
  readonly metricsSecure?: boolean;
  /** A folder with the certificate for metrics, in place of one that each replica signs itself. */
  readonly metricsCertPath?: string;
  /** The certificate's file there. `tls.crt` by default. */
  readonly metricsCertName?: string;
  /** The key's file there. `tls.key` by default. */
  readonly metricsCertKey?: string;
  /** The loopback port for `keelson explain`. 8082 by default; 0 is off. */
  readonly explainPort?: number;
  /** The port that webhooks are served on. 9443 by default. */
  readonly webhookPort?: number;
  /** A folder with `tls.crt` and `tls.key`, in place of the operator's own certificates. */
  readonly webhookCertPath?: string;
  /** The certificate's file there. `tls.crt` by default. */
  readonly webhookCertName?: string;
  /** The key's file there. `tls.key` by default. */
  readonly webhookCertKey?: string;
  /** Every namespace by default. */
  readonly watchNamespaces?: readonly string[];
  /** In place of `watchNamespaces`: the namespaces whose labels match, as they come and go. */
  readonly watchNamespaceSelector?: string;
  /** Reconciles only the objects whose labels match. That makes this operator one shard, with a Lease of its own. */
  readonly watchLabelSelector?: string;
  /** Names to switch on, `-name` to switch one off, and `*` for the rest. Everything by default. */
  readonly controllers?: readonly string[];
  /** Sends every write as a dry run. */
  readonly dryRun?: boolean;
  /** The least level that is logged. `info` by default. */
  readonly logLevel?: string;
  /** Where the log goes. Standard error by default. */
  readonly logDestination?: LogDestination;
  /** A limit on requests to the API server. None by default. */
  readonly rateLimit?: { readonly qps: number; readonly burst: number };
  /** How long work under way may go on once told to stop. 20 s by default. */
  readonly drainTimeout?: Duration;
  /** How long servers behind a Service go on answering at shutdown. 5 s by default. */
  readonly shutdownDelay?: Duration;
  /** Values for the runnables' own flags. They are read when a runnable starts. */
  readonly flags?: Readonly<Record<string, string | undefined>>;
  /** The environment variables that it reads. `process.env` by default. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** The runnables' clock, which a test may advance. */
  readonly clock?: Clock;
  /** The clock of Leases, watches and the shutdown's timeouts. A test that advances `clock` does not disturb these. */
  readonly connectionClock?: Clock;
}

/** A Lease's name and timings, in milliseconds. */
export interface ResolvedLease {
  /** The Lease's name. */
  readonly name: string;
  /** The Lease's namespace, if one was chosen. */
  readonly namespace?: string;
  /** How long others wait for a silent leader. */
  readonly duration: number;
  /** How long the leader works on without a renewal. */
  readonly renewDeadline: number;
  /** The time between renewals. */
  readonly retryPeriod: number;
}

type CertFileOption = `metricsCert${"Path" | "Name" | "Key"}` | `webhookCert${"Path" | "Name" | "Key"}`;
type StillOptional =
  | "installName"
  | "kubeconfig"
  | "context"
  | "namespace"
  | CertFileOption
  | "watchNamespaceSelector"
  | "watchLabelSelector"
  | "rateLimit";
type NotData = "logDestination" | "flags" | "env" | "clock" | "connectionClock";

/** A manager's settings with the defaults filled in, and durations in milliseconds. */
export interface ResolvedOptions
  extends Required<Omit<ManagerOptions, StillOptional | NotData>>, Pick<ManagerOptions, StillOptional> {
  /** The Lease's name and timings. */
  readonly lease: ResolvedLease;
  /** How long work under way may go on once told to stop. */
  readonly drainTimeout: number;
  /** How long servers behind a Service go on answering at shutdown. */
  readonly shutdownDelay: number;
}

type FlagOption = Exclude<keyof ResolvedOptions, "name" | "installs" | "lease" | "rateLimit">;

/** An option and its flag. `defaultHelp` describes a default that is not one value. */
interface OptionRow<Given, Resolved> extends types.OptionType<Given, Resolved>, Pick<Flag, "name" | "description"> {
  readonly default?: Given;
  readonly defaultHelp?: string;
}

const certFile = { ...types.text("FILE"), description: "The certificate in that folder.", defaultHelp: "tls.crt" };
const keyFile = { ...types.text("FILE"), description: "The key in that folder.", defaultHelp: "tls.key" };

const optionTable: { readonly [Key in FlagOption]: OptionRow<ManagerOptions[Key], ResolvedOptions[Key]> } = {
  kubeconfig: {
    ...types.text("FILE"),
    name: "kubeconfig",
    description: "Credentials for the cluster.",
    defaultHelp: "$KUBECONFIG, else the service account, else ~/.kube/config",
  },
  context: { ...types.text("NAME"), name: "context", description: "The kubeconfig context to use." },
  namespace: {
    ...types.namespace,
    name: "namespace",
    description: "The operator's own namespace, for its Lease and Secret.",
    defaultHelp: "$POD_NAMESPACE, else the service account's, else the context's",
  },
  installName: {
    ...types.text("NAME"),
    resolve: (given) => (given ? types.dnsLabel(given) : undefined),
    name: "install-name",
    description: "Which of several installs this is, as keelson manifests --name gave it.",
  },
  leaderElect: {
    ...types.boolean,
    name: "leader-elect",
    description: "Work only while holding the Lease.",
    defaultHelp: "true inside a cluster, false outside",
  },
  activeActive: {
    ...types.boolean,
    name: "active-active",
    description: "Have every replica reconcile a share of the objects. It turns --leader-elect on.",
  },
  healthProbeBindAddress: {
    ...types.address,
    name: "health-probe-bind-address",
    description: "Where to serve /healthz and /readyz; 0 is off.",
    default: ":8081",
  },
  metricsBindAddress: {
    ...types.address,
    name: "metrics-bind-address",
    description: "Where to serve /metrics; 0 is off.",
    default: "0",
  },
  metricsSecure: {
    ...types.boolean,
    name: "metrics-secure",
    description: "Serve metrics over TLS, and only to callers whom the API server allows.",
    default: true,
  },
  metricsCertPath: {
    ...types.text("FOLDER"),
    name: "metrics-cert-path",
    description: "Serve metrics with the certificate from here, instead of a self-signed one.",
  },
  metricsCertName: { ...certFile, name: "metrics-cert-name" },
  metricsCertKey: { ...keyFile, name: "metrics-cert-key" },
  explainPort: {
    ...types.port,
    name: "explain-port",
    description: "The loopback port that keelson explain asks; 0 is off.",
    default: 8082,
  },
  webhookPort: { ...types.port, name: "webhook-port", description: "Where to serve webhooks.", default: 9443 },
  webhookCertPath: {
    ...types.text("FOLDER"),
    name: "webhook-cert-path",
    description: "Serve webhooks with tls.crt and tls.key from here, instead of the operator's own certificates.",
  },
  webhookCertName: { ...certFile, name: "webhook-cert-name" },
  webhookCertKey: { ...keyFile, name: "webhook-cert-key" },
  watchNamespaces: { ...types.namespaces, name: "watch-namespace", description: "Watch only these namespaces." },
  watchNamespaceSelector: {
    ...types.namespaceSelector,
    name: "watch-namespace-selector",
    description: "Watch the namespaces whose labels match, as they come and go.",
  },
  watchLabelSelector: {
    ...types.selector,
    name: "watch-label-selector",
    description: "Reconcile only objects whose labels match.",
  },
  controllers: {
    ...types.runnableNames,
    name: "controllers",
    description: "Which runnables to run: * is all, and -NAME leaves one out.",
    defaultHelp: "*",
  },
  dryRun: {
    ...types.boolean,
    name: "dry-run",
    description:
      "Have the API server check every write and store none, call no finalizer, and end a reconcile at a step that " +
      "changes something. What code does outside Kubernetes without ctx.step really happens unless it checks operator.dryRun.",
  },
  shutdownDelay: {
    ...types.duration,
    name: "shutdown-delay",
    description: "How long webhooks go on answering after SIGTERM, while endpoints drain.",
    default: "5s",
  },
  drainTimeout: {
    ...types.duration,
    name: "drain-timeout",
    description: "How long work under way may take to finish when it is told to stop.",
    default: "20s",
  },
  logLevel: { ...types.logLevel, name: "log-level", description: `One of ${logLevels.join(", ")}.`, default: "info" },
};

const rows = Object.entries(optionTable) as [FlagOption, OptionRow<unknown, unknown>][];

/** The flags of every operator, apart from `--config` and `--help`, each with the option that it sets. */
export const standardFlags: readonly (Flag & { readonly option: FlagOption })[] = rows.map(([option, row]) => ({
  ...row,
  option,
  default: row.defaultHelp ?? row.default?.toString(),
}));

/** The options that the given flags set. Throws a `ConfigError` that names the first flag that is wrong. */
export function optionsFromFlags({ given }: ParsedFlags): Partial<ManagerOptions> {
  const options: Record<string, unknown> = {};
  for (const [option, { name, parse, resolve }] of rows) {
    const values = given.get(name);
    try {
      if (values) resolve((options[option] = parse(values)));
    } catch (error) {
      throw new ConfigError(`--${name}: ${(error as Error).message}`, 2);
    }
  }
  return options;
}

/** Fills in the defaults. Throws an error that names the first option that is wrong. */
export function resolveOptions(options: ManagerOptions): ResolvedOptions {
  const { env = process.env, installs, lease, rateLimit } = options;
  const name = checked("name", () => types.dnsLabel(options.name));
  const given: ManagerOptions = {
    ...options,
    namespace: options.namespace || env.POD_NAMESPACE,
    leaderElect: !options.dryRun && (options.leaderElect ?? (options.activeActive || inCluster(env))),
    activeActive: !options.dryRun && options.activeActive,
  };
  if (given.activeActive && !given.leaderElect) {
    throw invalidOption(
      "activeActive",
      "replicas share the objects by Leases, so --active-active needs --leader-elect",
    );
  }
  const resolved = Object.fromEntries(
    rows.map(([option, row]) => [option, checked(option, () => row.resolve(given[option] ?? row.default))]),
  ) as Pick<ResolvedOptions, FlagOption>;
  if (rateLimit && !(rateLimit.qps > 0 && rateLimit.burst >= 1)) {
    throw invalidOption("rateLimit", "qps must be above 0 and burst at least 1");
  }
  if (resolved.watchNamespaceSelector && resolved.watchNamespaces.length > 0) {
    throw new ConfigError(
      `Namespaces are chosen both by name (${resolved.watchNamespaces.join(", ")}) and by label ` +
        `(${resolved.watchNamespaceSelector}). Give only one of --watch-namespace and --watch-namespace-selector. ` +
        "An empty value sets aside what the operator's own options say",
      2,
    );
  }
  const resolvedLease = resolveLease(lease ?? {}, resolved.installName ?? name, resolved.watchLabelSelector);
  if (resolved.activeActive && resolvedLease.name.length > 220) {
    throw invalidOption("lease.name", "other Leases are named after it, so it may have 220 characters at most");
  }
  return { name, installs: installs ?? [], ...resolved, lease: resolvedLease, rateLimit };
}

function resolveLease(lease: LeaseOptions, operator: string, selector: string | undefined): ResolvedLease {
  const name = (lease.name ?? operator) + (selector ? leaseSuffix(selector) : "");
  if (!isDnsSubdomain(name)) throw invalidOption("lease.name", `${JSON.stringify(name)} is not a DNS subdomain`);
  const duration = checked("lease.duration", () => types.duration.resolve(lease.duration ?? "15s"));
  const renewDeadline = checked("lease.renewDeadline", () => types.duration.resolve(lease.renewDeadline ?? "10s"));
  const retryPeriod = checked("lease.retryPeriod", () => types.duration.resolve(lease.retryPeriod ?? "2s"));
  if (!(duration > renewDeadline && renewDeadline > 1.2 * retryPeriod && retryPeriod > 0)) {
    const given = [duration, renewDeadline, retryPeriod].map((ms) => formatDuration(ms)).join(", ");
    throw invalidOption("lease", `it needs duration > renewDeadline > 1.2 × retryPeriod > 0, but they are ${given}`);
  }
  const namespace = checked("lease.namespace", () => types.namespace.resolve(lease.namespace));
  return { name, namespace, duration, renewDeadline, retryPeriod };
}

function invalidOption(option: string, why: string, cause?: unknown): Error {
  return new Error(`The option ${option} is wrong: ${why}`, cause === undefined ? {} : { cause });
}

function checked<T>(option: string, resolve: () => T): T {
  try {
    return resolve();
  } catch (error) {
    throw invalidOption(option, (error as Error).message, error);
  }
}
