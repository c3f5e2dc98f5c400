import { allows, resourceName } from "@keelson/api";
import type { WebhookDeclaration } from "@keelson/api";
import type { Description } from "@keelson/manager";

type MatchCondition = NonNullable<WebhookDeclaration["matchConditions"]>[number];

/** Requests that the API server admits without calling a webhook. */
interface Exemption {
  /** As `resource.group`, each with its subresources. Absent for any. */
  readonly resources?: readonly string[];
  /** CEL. */
  readonly when: string;
}

const user = "request.userInfo.username";
const leases = "leases.coordination.k8s.io";
const events = ["events", "events.events.k8s.io"];
const reviews = ["tokenreviews.authentication.k8s.io", "subjectaccessreviews.authorization.k8s.io"];
const crds = "customresourcedefinitions.apiextensions.k8s.io";
const clusterRbac = inGroup("rbac.authorization.k8s.io", "clusterroles", "clusterrolebindings");
const roles = inGroup("rbac.authorization.k8s.io", "roles", "rolebindings");
const endpoints = ["services", "endpoints", "endpointslices.discovery.k8s.io"];

/** What Kubernetes' components write to bring up a node, elect a leader or start an API server. */
const infrastructure = [
  "nodes",
  leases,
  ...events,
  ...reviews,
  "certificatesigningrequests.certificates.k8s.io",
  "csinodes.storage.k8s.io",
];
/** What an API server writes, beside that, as it starts and to keep its APIs served. */
const bootstrapped = [
  "namespaces",
  ...endpoints,
  ...clusterRbac,
  ...roles,
  crds,
  "apiservices.apiregistration.k8s.io",
  "priorityclasses.scheduling.k8s.io",
  ...inGroup("flowcontrol.apiserver.k8s.io", "flowschemas", "prioritylevelconfigurations"),
  ...inGroup("networking.k8s.io", "ipaddresses", "servicecidrs"),
];

/** A kubelet, a joining node, the control plane or an add-on in kube-system. `system:admin` is a person. */
const component =
  `(${user}.startsWith('system:serviceaccount:') ? ${user}.startsWith('system:serviceaccount:kube-system:') : ` +
  `${user}.matches('^(system|eks):') && !(${user} in ['system:admin', 'system:anonymous']))`;

/**
 * The match conditions that keep a webhook out of the way of its operator's start and of the cluster's recovery, both
 * of which must go on while nothing answers it. A webhook whose rules reach neither gets none.
 */
export function exemptionsOf(hook: WebhookDeclaration, description: Description): MatchCondition[] {
  return [
    ...conditionOf("keelson.dev/exempt-operator", hook, operatorExemptions(hook, description)),
    ...conditionOf("keelson.dev/exempt-cluster", hook, hook.everyUser ? [] : clusterExemptions(hook)),
  ];
}

function clusterExemptions({ rules }: WebhookDeclaration): Exemption[] {
  const anyResource = rules.some(({ resources }) => resources.some((each) => each.startsWith("*")));
  const anyGroup = rules.some(({ apiGroups }) => apiGroups.includes("*"));
  const machinery = `${user}.startsWith('system:node:') || ${user} in ['system:apiserver', 'system:kube-scheduler']`;
  return [
    { resources: infrastructure, when: component },
    { resources: bootstrapped, when: `${user} == 'system:apiserver'` },
    // Aggregation fills in the built-in roles.
    { resources: clusterRbac, when: `${user}.endsWith(':clusterrole-aggregation-controller') && ${component}` },
    // A joining node trusts cluster-info once it is signed.
    { resources: ["configmaps"], when: `${is("namespace", ["kube-public"])} && ${component}` },
    // A wildcard also reaches Pods' statuses, bindings and tokens, and the reviews that other servers depend on.
    ...(anyResource
      ? [
          { resources: ["pods", "bindings", "serviceaccounts"], when: machinery },
          { resources: reviews, when: "true" },
        ]
      : []),
    // And kinds that we cannot name, such as those in which a network add-on records its nodes.
    ...(anyGroup ? [{ when: `${machinery} || (!has(request.namespace) && ${component})` }] : []),
  ];
}

function operatorExemptions(hook: WebhookDeclaration, description: Description): Exemption[] {
  const { operator, installs, conversions, rules, options, ports } = description;
  const ownCrds = [...installs, ...conversions.map(({ kind }) => kind)].map(resourceName);
  const unchanged = [
    "metadata.?labels",
    "metadata.?annotations",
    "spec.names",
    "spec.versions",
    "spec.conversion.?webhook.?clientConfig.?service",
    "spec.conversion.?webhook.?clientConfig.?url",
  ].map(keeps);
  const isUpdate = "request.operation == 'UPDATE'";
  const anywhere: Exemption[] = [
    {
      resources: [leases, ...events, ...reviews],
      when: `${user} == ${quote(`system:serviceaccount:${operator.namespace}:${operator.name}`)}`,
    },
    // By what changes, not by who asks: the caBundle may be cert-manager's to set, and the status is the API server's.
    ...(ownCrds.length > 0
      ? [{ resources: [crds], when: [is("name", ownCrds), isUpdate, ...unchanged].join(" && ") }]
      : []),
    // An operator that lacks a right can be given it, but its rights cannot be given to another.
    {
      resources: [...clusterRbac, ...roles],
      when: `${is("name", [operator.name])} && ${isUpdate} && ${keeps("?subjects")}`,
    },
    // The manifests can be applied again, with the roles that they give to people.
    {
      resources: [clusterRbac[0]!],
      when: [
        is(
          "name",
          ["view", "edit", "admin"].map((role) => `${operator.name}-${role}`),
        ),
        isUpdate,
        ...["?rules", "?aggregationRule", "metadata.?labels"].map(keeps),
      ].join(" && "),
    },
  ];
  const labelled =
    `[object, oldObject].exists(o, o != null && ` +
    `o.?metadata.?labels[?'app.kubernetes.io/name'].orValue('') == ${quote(operator.name)})`;
  const workload = ["pods", ...inGroup("apps", "deployments", "replicasets")];
  const runsThere = accountIsThere(hook, description);
  if (runsThere) anywhere.push({ resources: [...workload, ...endpoints], when: `${labelled} && ${runsThere}` });
  if (skips(hook, operator.namespace)) return anywhere;

  const inside = (resources: readonly string[], when: string): Exemption => ({
    resources,
    when: `${is("namespace", [operator.namespace])} && (${when})`,
  });
  const secrets = rules
    .filter(({ namespace, resources }) => namespace === operator.namespace && resources?.includes("secrets"))
    .flatMap(({ verbs, resourceNames = [] }) => (verbs.includes("create") ? resourceNames : []));
  const service = ports.find(({ name }) => name === "webhook")?.service ?? operator.name;
  const issued = `object != null && object.metadata.?name.orValue(object.metadata.?generateName.orValue('')).startsWith(${quote(service)})`;
  return [
    ...anywhere,
    {
      resources: ["namespaces"],
      when: [
        is("name", [operator.namespace]),
        isUpdate,
        ...["metadata.?labels", "metadata.?annotations"].map(keeps),
      ].join(" && "),
    },
    inside([...workload, ...endpoints, ...roles, "serviceaccounts", "configmaps"], labelled),
    // A Binding, an Eviction and a TokenRequest have only the name of what they are for.
    inside(
      ["pods"],
      `${is("subResource", ["binding", "eviction"])} && request.name.startsWith(${quote(`${operator.name}-`.slice(0, 58))})`,
    ),
    inside(
      ["serviceaccounts", "configmaps", "secrets", leases],
      is("name", [operator.name, options.lease.name, "kube-root-ca.crt", ...secrets]),
    ),
    ...(options.activeActive
      ? [inside([leases], `has(request.name) && request.name.startsWith(${quote(`${options.lease.name}.`)})`)]
      : []),
    ...(operator.webhookCertPath
      ? [inside(["secrets", ...inGroup("cert-manager.io", "issuers", "certificates", "certificaterequests")], issued)]
      : []),
  ];
}

/**
 * Whether the request's namespace is the operator's, wherever an overlay has moved it to. An overlay rewrites the
 * binding, so it is the one whose ServiceAccount holds a cluster-wide right of ours, which no tenant can grant.
 */
function accountIsThere(
  { type, configuration }: WebhookDeclaration,
  { operator, rules }: Description,
): string | undefined {
  const right = [
    {
      verb: "patch",
      group: "admissionregistration.k8s.io",
      resource: `${type}webhookconfigurations`,
      name: configuration,
    },
    { verb: "create", group: "authentication.k8s.io", resource: "tokenreviews", name: "" },
  ].find((access) => allows(rules, access));
  return (
    right &&
    `has(request.namespace) && authorizer.serviceAccount(request.namespace, ${quote(operator.name)})` +
      `.group(${quote(right.group)}).resource(${quote(right.resource)}).name(${quote(right.name)})` +
      `.check(${quote(right.verb)}).allowed()`
  );
}

function conditionOf(name: string, hook: WebhookDeclaration, exemptions: readonly Exemption[]): MatchCondition[] {
  const resource = "request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group)";
  const single = hook.rules.flatMap(({ apiGroups, resources }) => apiGroups.flatMap(() => resources)).length === 1;
  const exact = single && !/\*/.test(hook.rules[0]!.apiGroups[0]! + hook.rules[0]!.resources[0]!);
  const terms = exemptions.flatMap(({ resources, when }) => {
    const reached = resources?.filter((each) => reaches(hook, each));
    if (reached?.length === 0) return [];
    return reached && !exact ? `(${resource} in ${listOf(reached)} && (${when}))` : `(${when})`;
  });
  return terms.length > 0 ? [{ name, expression: `!(${terms.join(" ||\n")})` }] : [];
}

function reaches({ rules }: WebhookDeclaration, name: string): boolean {
  const [plural, ...group] = name.split(".");
  return rules.some(
    ({ apiGroups, resources }) =>
      apiGroups.some((each) => each === "*" || each === group.join(".")) &&
      resources.some((each) => ["*", plural].includes(each.split("/")[0])),
  );
}

function skips({ namespaceSelector }: WebhookDeclaration, namespace: string): boolean {
  return (namespaceSelector?.matchExpressions ?? []).some(
    ({ key, operator, values }) =>
      key === "kubernetes.io/metadata.name" && operator === "NotIn" && values?.includes(namespace),
  );
}

/** The request leaves out a field that is empty, and reading one that is absent would fail the request. */
function is(field: "name" | "namespace" | "subResource", values: readonly string[]): string {
  return `has(request.${field}) && request.${field} in ${listOf(values)}`;
}

function keeps(path: string): string {
  return `object.${path} == oldObject.${path}`;
}

function inGroup(group: string, ...plurals: string[]): string[] {
  return plurals.map((plural) => `${plural}.${group}`);
}

function listOf(values: readonly string[]): string {
  return `[${[...new Set(values)].map(quote).join(", ")}]`;
}

/** A JSON string is a CEL string too. */
function quote(text: string): string {
  return JSON.stringify(text);
}
