import { isDnsSubdomain, parseDuration, parseSelector } from "@keelson/api";
import type { Kind, LabelRequirement, LabelSelector, Selector, WebhookDeclaration } from "@keelson/api";
import type { MutateOptions, Operation, RawOptions } from "../admission/types.ts";

/** A handler, with its types forgotten. */
export type Handler = (object: unknown, context: unknown) => unknown;

/** One admission webhook: its handler, and its entry in a webhook configuration. */
export interface Hook {
  readonly entry: Omit<WebhookDeclaration, "configuration">;
  /** The server's method that declared it. Like `kind`, it is absent for a raw handler. */
  readonly method?: "mutate" | "validate" | "enforce";
  readonly kind?: Kind;
  readonly handler: Handler;
  readonly everyUpdate: boolean;
  /** Whether it stays out of Kubernetes' namespaces and the operator's own namespace. */
  readonly sparesSystem: boolean;
}

/** The webhook for one kind. */
export function kindHook(
  method: NonNullable<Hook["method"]>,
  kind: Kind,
  options: MutateOptions<Operation>,
  handler: Handler,
): Hook {
  const type = method === "mutate" ? "mutating" : "validating";
  const lower = kind.kind.toLowerCase();
  const name = options.name ?? `${method}.${lower}.${kind.version}.${kind.group || "core"}`;
  const path = options.path ?? `/${method}-${kind.group.replaceAll(".", "-")}-${kind.version}-${lower}`;
  const { operations = ["CREATE", "UPDATE"] } = options;
  const possible = type === "mutating" ? ["CREATE", "UPDATE"] : ["CREATE", "UPDATE", "DELETE"];
  if (operations.length === 0 || operations.some((operation) => !possible.includes(operation))) {
    throw new Error(`Webhook ${name}: operations must be some of ${possible.join(", ")}. Use raw() for any other.`);
  }
  const rules = [{ apiGroups: [kind.group], apiVersions: [kind.version], resources: [kind.plural], operations }];
  const hook = rawHook({ ...options, type, name, path, rules }, handler);
  const entry = method === "enforce" ? { ...hook.entry, enforces: [kind] } : hook.entry;
  return { ...hook, entry, method, kind, everyUpdate: options.everyUpdate ?? false };
}

/** The webhook for any rules. */
export function rawHook(options: RawOptions, handler: Handler): Hook {
  const { type, name, path, rules, failurePolicy = "Fail", sideEffects = "None", matchConditions } = options;
  const refuse = (problem: string): never => {
    throw new Error(`Webhook ${name}: ${problem}`);
  };
  if (!isDnsSubdomain(name) || name.split(".").length < 3) {
    refuse("a name must be three or more lower-case DNS labels, such as pods.sidecar.example.com");
  }
  // The API server takes only DNS subdomains for the segments of a Service's path.
  if (!path.startsWith("/") || !path.slice(1).split("/").every(isDnsSubdomain)) {
    refuse(`the path ${JSON.stringify(path)} must start with "/" and hold only lower-case DNS names`);
  }
  if (typeof handler !== "function") refuse("the handler must be a function, and comes after the options");
  if (rules.length === 0) refuse("it has no rules, so it would never be called");
  if (type === "validating" && options.reinvocationPolicy) refuse("only a mutating webhook can be reinvoked");
  const timeoutSeconds = parseDuration(options.timeout ?? "10s") / 1000;
  if (!Number.isInteger(timeoutSeconds) || timeoutSeconds < 1 || timeoutSeconds > 30) {
    refuse(`the timeout must be whole seconds from "1s" to "30s", not ${timeoutSeconds} s`);
  }
  const entry = {
    type,
    name,
    path,
    rules,
    failurePolicy,
    sideEffects,
    timeoutSeconds,
    ...(type === "mutating" && { reinvocationPolicy: options.reinvocationPolicy ?? "Never" }),
    ...(options.namespaceSelector && { namespaceSelector: asLabelSelector(options.namespaceSelector, refuse) }),
    ...(options.objectSelector && { objectSelector: asLabelSelector(options.objectSelector, refuse) }),
    ...(matchConditions && { matchConditions }),
    ...(options.everyUser && { everyUser: true }),
  };
  const builtIn = rules.some((rule) => rule.apiGroups.some(isBuiltInGroup));
  return { entry, handler, everyUpdate: true, sparesSystem: builtIn && !options.everyNamespace };
}

/** The webhook as the manifests need it. */
export function declarationOf(hook: Hook, configuration: string, ownNamespace: string): WebhookDeclaration {
  if (!hook.sparesSystem) return { ...hook.entry, configuration };
  const { namespaceSelector, rules } = hook.entry;
  const leases = rules.some(({ resources }) => resources.some((each) => /^(leases$|\*)/.test(each)));
  const spared: LabelRequirement = {
    key: "kubernetes.io/metadata.name",
    operator: "NotIn",
    values: [...new Set(["kube-system", ...(leases ? ["kube-node-lease"] : []), ownNamespace])],
  };
  const matchExpressions = [...(namespaceSelector?.matchExpressions ?? []), spared];
  return { ...hook.entry, configuration, namespaceSelector: { ...namespaceSelector, matchExpressions } };
}

/** A CRD's group must have a dot, and needs Kubernetes' approval to end in `k8s.io`. */
function isBuiltInGroup(group: string): boolean {
  return !group.includes(".") || group.endsWith(".k8s.io");
}

function asLabelSelector(selector: Selector, refuse: (problem: string) => never): LabelSelector {
  const matchExpressions = parseSelector(selector);
  if (matchExpressions.some(({ operator }) => operator === "Gt" || operator === "Lt")) {
    refuse("a webhook's selector cannot compare with < or >");
  }
  return typeof selector === "string" ? { matchExpressions } : selector;
}
