import { digest, isDnsLabel } from "@keelson/api";
import { issuedCertificatePath } from "@keelson/manager";
import type { Description } from "@keelson/manager";
import { commonLabels, explainAnnotation, podLabels, scopeAnnotations, shardLabel } from "./labels.ts";
import { defaultMemory, nodeFlags } from "./node-flags.ts";
import { secretVariables } from "./options.ts";
import type { Manifest, ManifestOptions } from "./options.ts";
import { issuedSecret, servesWebhooks, webhookService } from "./webhooks.ts";

const configPath = "/etc/keelson/config";

/** The operator's Deployment, or one shard's, and its PodDisruptionBudget if it may have several replicas. */
export function deploymentOf(description: Description, options: ManifestOptions, shard?: string): Manifest[] {
  const { operator, ports } = description;
  const { activeActive } = description.options;
  // Manifests that named a number would undo `kubectl scale` each time that they were applied.
  const { replicas = activeActive ? undefined : 1, memory = defaultMemory, config } = options;
  const several = activeActive || replicas! > 1;
  const name = shard === undefined ? operator.name : `${operator.name}-${shard}`;
  if (!isDnsLabel(name)) throw new RangeError(`The name ${name} is longer than 63 characters. Choose a shorter shard.`);
  // A selector cannot change, so it is the same with and without shards.
  const selector = { matchLabels: { ...podLabels(operator.name), "app.kubernetes.io/instance": name } };
  const labels = { ...selector.matchLabels, ...(shard !== undefined && { [shardLabel]: shard }) };
  const metadata = { name, namespace: operator.namespace, labels };

  const mounts = [];
  if (config)
    mounts.push({ name: "config", path: configPath, source: { configMap: { name: configName(description) } } });
  if (options.certManager && servesWebhooks(description)) {
    mounts.push({
      name: "webhook",
      path: issuedCertificatePath,
      source: { secret: { secretName: issuedSecret(description) } },
    });
  }
  mounts.push({ name: "tmp", path: "/tmp", source: { emptyDir: { sizeLimit: "1Gi" } } });

  const args = [...(options.args ?? []), ...(config ? [`--config=${configPath}/${configKey(config.fileName)}`] : [])];
  const container = {
    name: "operator",
    image: options.image ?? `${operator.name}:latest`,
    // The kubelet expands $(NAME) in arguments, and reads $$ as one dollar.
    args: args.map((arg) => arg.replaceAll(/\$(?=[$(])/g, "$$$$")),
    env: [
      // With the default spelled out, another field manager can apply the same: the server takes a fieldRef as one value.
      { name: "POD_NAMESPACE", valueFrom: { fieldRef: { apiVersion: "v1", fieldPath: "metadata.namespace" } } },
      { name: "NODE_OPTIONS", value: nodeFlags(memory).join(" ") },
      ...secretVariables(options),
    ],
    ports: ports.map((port) => ({ name: port.name, containerPort: port.port })),
    ...probes(description),
    resources: { requests: { cpu: "50m", memory }, limits: { memory } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    terminationMessagePolicy: "FallbackToLogsOnError",
    volumeMounts: mounts.map(({ name, path }) => ({
      name,
      mountPath: path,
      ...(name !== "tmp" && { readOnly: true }),
    })),
  };
  const annotations = {
    [explainAnnotation]: String(description.options.explainPort),
    [scopeAnnotations.operator]: description.options.name,
    [scopeAnnotations.namespaces]: operator.watchNamespaces.join(",") || undefined,
    [scopeAnnotations.namespaceSelector]: operator.watchNamespaceSelector,
    [scopeAnnotations.selector]: operator.watchLabelSelector,
    [scopeAnnotations.controllers]: description.options.controllers.join(",").replace(/^\*$/, "") || undefined,
    [scopeAnnotations.lease]: description.options.lease.name,
    [scopeAnnotations.finalizers]: [...new Set(description.namedFinalizers)].join(",") || undefined,
    ...(config && { "keelson.dev/config": digest(config.text) }),
  };
  const spread = { maxSkew: 1, topologyKey: "kubernetes.io/hostname", whenUnsatisfiable: "ScheduleAnyway" };
  const deployment = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata,
    spec: {
      ...(replicas !== undefined && { replicas }),
      selector,
      strategy: description.options.leaderElect
        ? { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } }
        : { type: "Recreate" },
      template: {
        metadata: { labels, annotations },
        spec: {
          serviceAccountName: operator.name,
          terminationGracePeriodSeconds: Math.ceil(description.shutdownSeconds) + 5,
          securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
          ...(several && { topologySpreadConstraints: [{ ...spread, labelSelector: selector }] }),
          containers: [container],
          volumes: mounts.map(({ name, source }) => ({ name, ...source })),
        },
      },
    },
  };
  if (!several) return [deployment];
  const spec = { maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow", selector };
  return [deployment, { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec }];
}

function probes({ ports }: Description): object {
  const port = ports.find(({ name }) => name === "health")?.port;
  if (port === undefined) return {};
  const probe = (path: string, timing: object): object => ({ httpGet: { path, port }, timeoutSeconds: 5, ...timing });
  return {
    startupProbe: probe("/healthz", { periodSeconds: 1, failureThreshold: 120 }),
    livenessProbe: probe("/healthz", { periodSeconds: 20 }),
    readinessProbe: probe("/readyz", { periodSeconds: 5 }),
  };
}

function configName({ operator }: Description): string {
  return `${operator.name}-config-file`;
}

function configKey(fileName: string): string {
  return fileName.endsWith(".json") ? "config.json" : "config.yaml";
}

/** The ConfigMap that holds the configuration file, if there is one. */
export function configMapOf(description: Description, { config }: ManifestOptions): Manifest[] {
  if (!config) return [];
  if (Buffer.byteLength(config.text) > 2 ** 20) {
    throw new RangeError(`${config.fileName} is larger than the 1 MiB that a ConfigMap can hold.`);
  }
  const { name, namespace } = description.operator;
  const metadata = { name: configName(description), namespace, labels: commonLabels(name) };
  return [{ apiVersion: "v1", kind: "ConfigMap", metadata, data: { [configKey(config.fileName)]: config.text } }];
}

function serviceName(description: Description, port: Description["ports"][number]): string | undefined {
  if (port.name === "webhook") return webhookService(description);
  return port.service ?? (port.name === "metrics" ? `${description.operator.name}-metrics` : undefined);
}

/** A Service for the webhooks, for the metrics and for each port that asks for one. Each spans all shards. */
export function servicesOf(description: Description): Manifest[] {
  const { name: operator, namespace } = description.operator;
  return [...Map.groupBy(description.ports, (port) => serviceName(description, port))].flatMap(([name, ports]) => {
    if (name === undefined) return [];
    if (!isDnsLabel(name) || !/^[a-z]/.test(name)) {
      throw new RangeError(`${name} cannot name a Service, which takes a letter and at most 62 more characters.`);
    }
    const spec = {
      selector: podLabels(operator),
      ports: ports.map(({ name, port }) => ({ name, port: name === "webhook" ? 443 : port, targetPort: port })),
    };
    return [{ apiVersion: "v1", kind: "Service", metadata: { name, namespace, labels: podLabels(operator) }, spec }];
  });
}
