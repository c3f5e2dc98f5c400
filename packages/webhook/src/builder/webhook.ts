import { isDnsSubdomain, parseDuration, parseSelector } from "@keelson/api";
import type { Kind, LabelSelector, Selector } from "@keelson/api";
import type { Operation } from "../admission/types.ts";
import type { AdmissionHandler, Webhook } from "../admission/webhook.ts";
import type { MutateOptions, RawOptions } from "./options.ts";

/** Kubebuilder's path for a kind's webhook. */
export function defaultPath(
  method: string,
  { group, version, kind }: Pick<Kind, "group" | "version" | "kind">,
): string {
  return `/${method}-${group.replaceAll(".", "-")}-${version}-${kind.toLowerCase()}`;
}

/** The webhook for one kind. */
export function kindWebhook(
  method: NonNullable<Webhook["method"]>,
  kind: Kind,
  options: MutateOptions<Operation>,
  handler: AdmissionHandler,
): Webhook {
  const type = method === "mutate" ? "mutating" : "validating";
  const lower = kind.kind.toLowerCase();
  const name = options.name ?? `${method}.${lower}.${kind.version}.${kind.group || "core"}`;
  const path = options.path ?? defaultPath(method, kind);
  const { operations = ["CREATE", "UPDATE"] } = options;
  const possible = type === "mutating" ? ["CREATE", "UPDATE"] : ["CREATE", "UPDATE", "DELETE"];
  if (operations.length === 0 || operations.some((operation) => !possible.includes(operation))) {
    throw new Error(`Webhook ${name}: operations must be some of ${possible.join(", ")}. Use raw() for any other.`);
  }
  const rules = [{ apiGroups: [kind.group], apiVersions: [kind.version], resources: [kind.plural], operations }];
  const webhook = rawWebhook({ ...options, type, name, path, rules }, handler);
  const config = method === "enforce" ? { ...webhook.config, enforces: [kind] } : webhook.config;
  return { ...webhook, config, method, kind, everyUpdate: options.everyUpdate ?? false };
}

/** The webhook for any rules. */
export function rawWebhook(options: RawOptions, handler: AdmissionHandler): Webhook {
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
  const config = {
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
  return { config, handler, everyUpdate: true, excludesSystemNamespaces: builtIn && !options.everyNamespace };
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
