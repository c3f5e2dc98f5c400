import { isDnsLabel, isDnsSubdomain, parseQuantity } from "@keelson/api";
import type { UntypedInput } from "@keelson/api";

/** One object of an installation. */
export interface Manifest extends UntypedInput {
  /** The group and version, such as `apps/v1`. */
  readonly apiVersion: string;
  /** The kind's name, such as `Deployment`. */
  readonly kind: string;
  /** The object's name, namespace, labels and the like. */
  readonly metadata: NonNullable<UntypedInput["metadata"]> & { readonly name: string };
}

/** How an operator is installed, beyond what it says of itself. */
export interface ManifestOptions {
  /** `NAME:latest` by default, which is good only for looking at the objects. */
  readonly image?: string;
  /** For each Deployment; 1 by default. More bring a PodDisruptionBudget. */
  readonly replicas?: number;
  /** The container's memory request and limit, from which the heap is sized; `256Mi` by default. */
  readonly memory?: string;
  /** Further flags for the operator. */
  readonly args?: readonly string[];
  /** Variables that the container takes from Secrets in its namespace: for each name, `SECRET/KEY`. */
  readonly secretEnv?: Readonly<Record<string, string>>;
  /** A configuration file to mount and to pass as `--config`. */
  readonly config?: { readonly fileName: string; readonly text: string };
  /** `https://HOST:PORT`, where the API server reaches webhooks that run outside the cluster. */
  readonly webhookUrl?: string;
  /** cert-manager issues the webhooks' certificate. */
  readonly certManager?: boolean;
  /** Adds a ServiceMonitor and alerts for the Prometheus operator, and a Grafana dashboard. */
  readonly serviceMonitor?: boolean;
  /** Where the troubleshooting page is published, for the alerts' links. By default they name the package's copy. */
  readonly runbookUrl?: string;
  /** Adds a NetworkPolicy that lets in only what the operator serves. */
  readonly networkPolicy?: boolean;
  /** False leaves out the CRDs, the roles that let people use them, and the Namespace. */
  readonly crds?: boolean;
  /**
   * Without CRDs and webhooks, an operator that watches some namespaces gets no cluster-scoped object that it can do
   * without. True keeps them, so that a watched namespace can be deleted with its objects.
   */
  readonly clusterRights?: boolean;
  /**
   * With `--watch-namespace-selector`, grants no rights in the selected namespaces. You grant them in each one, by
   * binding the ClusterRole `NAME-namespace`. By default they are granted in the whole cluster.
   */
  readonly rightsPerNamespace?: boolean;
  /** False for a cluster that serves no ValidatingAdmissionPolicy, as Kubernetes 1.29. */
  readonly admissionPolicies?: boolean;
  /** False leaves out the Deployment and what serves it, for an operator that runs outside the cluster. */
  readonly workload?: boolean;
  /** Ends the names of roles and bindings, so that one cluster can hold several installations. */
  readonly suffix?: string;
}

/** Throws for an option that would give manifests which cannot work. */
export function checkOptions(options: ManifestOptions): void {
  const { image, replicas, memory, webhookUrl, certManager, suffix } = options;
  secretVariables(options);
  if (image !== undefined && !/^\w[\w./:@[\]-]*$/.test(image)) {
    throw new RangeError(`${JSON.stringify(image)} is not an image. Give one such as registry.example.com/app:1.0.`);
  }
  if (replicas !== undefined && !(Number.isInteger(replicas) && replicas >= 0 && replicas < 2 ** 31)) {
    throw new RangeError(`The number of replicas must be a whole number, not ${replicas}.`);
  }
  if (memory !== undefined && !(parseQuantity(memory) >= 96 * 2 ** 20)) {
    throw new RangeError(`A memory limit of ${memory} is too little for Node. Give 96Mi or more.`);
  }
  if (suffix !== undefined && !isDnsLabel(suffix)) {
    throw new RangeError(`${JSON.stringify(suffix)} cannot end a name. Use lower-case letters, digits and dashes.`);
  }
  if (webhookUrl === undefined) return;
  const url = URL.parse(webhookUrl);
  if (url?.protocol !== "https:" || url.username || url.password || /[?#]/.test(webhookUrl)) {
    throw new RangeError("The webhook URL must look like https://HOST:PORT, with no user, query or fragment.");
  }
  if (certManager) {
    throw new RangeError("cert-manager's certificate is mounted in the Pod, so it cannot serve a webhook URL.");
  }
}

/** The container's `env` entries for `secretEnv`. */
export function secretVariables({ secretEnv = {} }: ManifestOptions): object[] {
  return Object.entries(secretEnv).map(([variable, source]) => {
    const [, name = "", key] = /^([^/]+)\/([\w.-]+)$/.exec(source) ?? [];
    // Neither part is quoted back, since a value may have been given by mistake.
    if (!/^[A-Za-z_]\w*$/.test(variable) || !isDnsSubdomain(name)) {
      throw new RangeError("A variable from a Secret is given as VARIABLE=SECRET/KEY, such as API_TOKEN=api/token.");
    }
    if (["POD_NAMESPACE", "NODE_OPTIONS"].includes(variable)) {
      throw new RangeError(`${variable} cannot come from a Secret, since the Deployment sets it.`);
    }
    return { name: variable, valueFrom: { secretKeyRef: { name, key } } };
  });
}
