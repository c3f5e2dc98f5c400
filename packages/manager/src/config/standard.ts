import { formatSelector, isDnsLabel, parseDuration } from "@keelson/api";
import { parseAddress } from "./address.ts";
import { logLevels } from "../observability/log.ts";
import type { ManagerOptions } from "./options.ts";
import { parseBoolean, splitList } from "./coerce.ts";
import { ConfigError } from "./errors.ts";
import type { Flag, ParsedFlags } from "./flags.ts";

/** A flag that sets one of the manager's options. `read` gets every value given, and throws if they are wrong. */
export type StandardFlag = {
  [Option in keyof ManagerOptions]-?: Flag & {
    readonly option: Option;
    read(values: readonly string[]): ManagerOptions[Option];
  };
}[keyof ManagerOptions];

type Values = readonly string[];

const text = (values: Values): string | undefined => values.at(-1) || undefined;
const boolean = (values: Values): boolean | undefined => parseBoolean(values.at(-1)!);
const list = (values: Values): string[] => values.flatMap(splitList);

function namespaceName(name: string): string {
  if (!isDnsLabel(name)) throw new Error(`${JSON.stringify(name)} is not the name of a namespace`);
  return name;
}

function address(values: Values): string {
  return parseAddress(values.at(-1)!) ? values.at(-1)! : "0";
}

function port(values: Values): number {
  const value = values.at(-1)!;
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new Error(`${JSON.stringify(value)} is not a port`);
  return Number(value);
}

function duration(values: Values): number {
  const ms = parseDuration(values.at(-1)!);
  if (ms < 0) throw new Error("it cannot be negative");
  return ms;
}

function level(values: Values): (typeof logLevels)[number] {
  const found = logLevels.find((each) => each === values.at(-1)!.toLowerCase().replace("warning", "warn"));
  if (!found) throw new Error(`${JSON.stringify(values.at(-1))} is not one of ${logLevels.join(", ")}`);
  return found;
}

/** The flags of every operator, apart from `--config` and `--help`. */
export const standardFlags: readonly StandardFlag[] = [
  {
    name: "kubeconfig",
    value: "FILE",
    option: "kubeconfig",
    read: text,
    description: "Credentials for the cluster.",
    default: "$KUBECONFIG, else the service account, else ~/.kube/config",
  },
  { name: "context", value: "NAME", option: "context", read: text, description: "The kubeconfig context to use." },
  {
    name: "namespace",
    value: "NAME",
    option: "namespace",
    read: (values) => text(values) && namespaceName(text(values)!),
    description: "The operator's own namespace, for its Lease and Secret.",
    default: "$POD_NAMESPACE, else the service account's, else the context's",
  },
  {
    name: "leader-elect",
    option: "leaderElect",
    read: boolean,
    description: "Work only while holding the Lease.",
    default: "true inside a cluster, false outside",
  },
  {
    name: "health-probe-bind-address",
    value: "ADDRESS",
    option: "healthProbeBindAddress",
    read: address,
    description: "Where to serve /healthz and /readyz; 0 is off.",
    default: ":8081",
  },
  {
    name: "metrics-bind-address",
    value: "ADDRESS",
    option: "metricsBindAddress",
    read: address,
    description: "Where to serve /metrics; 0 is off.",
    default: "0",
  },
  {
    name: "metrics-secure",
    option: "metricsSecure",
    read: boolean,
    description: "Serve metrics over TLS, and only to callers whom the API server allows.",
    default: "true",
  },
  {
    name: "explain-port",
    value: "PORT",
    option: "explainPort",
    read: port,
    description: "The loopback port that keelson explain asks; 0 is off.",
    default: "8082",
  },
  {
    name: "webhook-port",
    value: "PORT",
    option: "webhookPort",
    read: port,
    description: "Where to serve webhooks.",
    default: "9443",
  },
  {
    name: "webhook-cert-path",
    value: "FOLDER",
    option: "webhookCertPath",
    read: text,
    description: "Serve webhooks with tls.crt and tls.key from here, instead of the operator's own certificates.",
  },
  {
    name: "watch-namespace",
    value: "A,B",
    option: "watchNamespaces",
    read: (values) => list(values).map(namespaceName),
    description: "Watch only these namespaces.",
  },
  {
    name: "watch-label-selector",
    value: "SELECTOR",
    option: "watchLabelSelector",
    read: (values) => formatSelector(values.at(-1)!) && text(values),
    description: "Reconcile only objects whose labels match.",
  },
  {
    name: "controllers",
    value: "A,B",
    option: "controllers",
    read: list,
    description: "Which runnables to run: * is all, and -NAME leaves one out.",
    default: "*",
  },
  {
    name: "dry-run",
    option: "dryRun",
    read: boolean,
    description:
      "Have the API server check every write and store none, and call no finalizer. Reconciles, webhooks and other " +
      "runnables still run, so what their code does outside Kubernetes really happens unless it checks operator.dryRun.",
  },
  {
    name: "shutdown-delay",
    value: "DURATION",
    option: "shutdownDelay",
    read: duration,
    description: "How long webhooks go on answering after SIGTERM, while endpoints drain.",
  },
  {
    name: "drain-timeout",
    value: "DURATION",
    option: "drainTimeout",
    read: duration,
    description: "How long work under way may take to finish when it is told to stop.",
  },
  {
    name: "log-level",
    value: "LEVEL",
    option: "logLevel",
    read: level,
    description: `One of ${logLevels.join(", ")}.`,
    default: "info",
  },
];

/** The options that the given flags set. */
export function optionsFromFlags({ given }: ParsedFlags): Partial<ManagerOptions> {
  const entries = standardFlags.flatMap((flag) => {
    const values = given.get(flag.name);
    try {
      return values ? [[flag.option, flag.read(values)]] : [];
    } catch (error) {
      throw new ConfigError(`--${flag.name}: ${(error as Error).message}`, 2);
    }
  });
  return Object.fromEntries(entries) as Partial<ManagerOptions>;
}
