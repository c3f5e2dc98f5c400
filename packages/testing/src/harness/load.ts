import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isSameResource, ownNamespace } from "@keelson/api";
import type { Clock } from "@keelson/api";
import { freePort } from "@keelson/controlplane";
import { loadOperator } from "@keelson/manager";
import type { Description, Manager, ManagerOptions, Operator } from "@keelson/manager";
import type { HarnessOptions, LogEntry } from "./types.ts";

/** Where a test runs an operator. */
export interface LoadContext {
  /** The test's, which the operator watches. */
  readonly namespace: string;
  readonly operatorNamespace: string;
  /** Holds `tls.crt` and `tls.key`, and takes configuration files. */
  readonly directory: string;
  /** Need not exist until the operator runs. */
  readonly kubeconfig: string;
  readonly clock: Clock;
  readonly logs: LogEntry[];
}

/** Loads an operator with the harness's choices in place of its own. Flags and the test's options win over both. */
export async function loadForTest(
  operator: Operator<unknown>,
  { args = [], env = {}, config, options, clusterWide, ownCertificates }: HarnessOptions,
  { namespace, operatorNamespace, directory, kubeconfig, clock, logs }: LoadContext,
): Promise<Manager> {
  const configFile = config && join(directory, `config-${randomUUID()}.json`);
  if (configFile) await writeFile(configFile, JSON.stringify(config));
  const chosen: Partial<ManagerOptions> = {
    namespace: operatorNamespace,
    kubeconfig,
    context: undefined,
    clock,
    healthProbeBindAddress: "127.0.0.1:0",
    metricsBindAddress: "0",
    explainPort: 0,
    webhookPort: await freePort(),
    shutdownDelay: 0,
    logDestination: { write: (line) => logs.push(JSON.parse(line) as LogEntry) },
    ...(!ownCertificates && { webhookCertPath: directory }),
  };
  const placed: Operator<unknown> = {
    ...operator,
    options(settings) {
      const own = operator.options?.(settings) ?? {};
      const byLabel = own.watchNamespaceSelector || args.some((arg) => /^--?watch-namespace-selector(=.|$)/.test(arg));
      const confined = !clusterWide && !own.watchNamespaces?.length && !byLabel;
      // The control plane has one API server, which learns of a new storage version at once.
      const flags = { ...own.flags, "migration-delay": "1s" };
      return { ...own, ...chosen, flags, ...(confined && { watchNamespaces: [namespace] }) };
    },
  };
  return loadOperator(placed, { args: [...(configFile ? [`--config=${configFile}`] : []), ...args], env, options });
}

/**
 * Whether controllers read some kind both in the operator's namespace and beside their objects. A bare name then means
 * the second, which a test with one namespace for both could not show.
 */
export function readsInBothNamespaces({ reads }: Description): boolean {
  // Of the built-in runnables only controllers say `partial`.
  const declared = reads.filter(({ partial, kind }) => partial && kind.scope === "Namespaced");
  return declared.some(
    (own) =>
      own.namespace === ownNamespace &&
      declared.some(({ kind, namespace }) => namespace !== ownNamespace && isSameResource(kind, own.kind)),
  );
}
