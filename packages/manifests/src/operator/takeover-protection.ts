// Two installs of one name share every object that has no namespace, and `kubectl apply` would hand those to the later
// one. An admission policy refuses that. No policy can guard a policy, so the later install overwrites this one. It
// therefore names no namespace, and only compares an object with what it was.
import type { Description } from "@keelson/manager";
import { admissionPolicy } from "./admission-policy.ts";
import type { Manifest } from "./options.ts";
import { webhookService } from "./webhooks.ts";

/** Nothing else in a ClusterRole tells whose it is. */
const homeAnnotation = "keelson.dev/install-namespace";

/** Marks the operator's own ClusterRoles with the namespace of their install. */
export function withHome(objects: readonly Manifest[], namespace: string): Manifest[] {
  const annotations = { [homeAnnotation]: namespace };
  return objects.map((each) =>
    each.kind === "ClusterRole" ? { ...each, metadata: { ...each.metadata, annotations } } : each,
  );
}

/** A configuration for kustomize, by which an overlay that sets the namespace sets that mark too. */
export const homeFollowsOverlay: object = {
  namespace: [{ kind: "ClusterRole", path: `metadata/annotations/${homeAnnotation.replace("/", "\\/")}` }],
};

/** The policy and its binding that keep an install's bindings, roles, webhooks and conversions in its namespace. */
export function takeoverProtectionOf(description: Description): Manifest[] {
  const { name } = description.operator;
  const rule = (scope: string, group: string, ...resources: string[]): object => ({
    apiGroups: [group],
    apiVersions: ["v1"],
    resources,
    operations: ["UPDATE"],
    scope,
  });
  // An overlay without `homeFollowsOverlay` leaves the annotation as it was generated, so it can change while the install
  // stays where it is. Then the account in the namespace that it names already holds the role.
  const holdsRole = [
    "request.kind.kind == 'ClusterRole' && [dyn(oldObject).rules.filter(r, has(r.resources))[0]].all(r,",
    `authorizer.serviceAccount(variables.after[0], '${name}').group(r.apiGroups[0]).resource(r.resources[0])`,
    ".name(has(r.resourceNames) ? r.resourceNames[0] : '').check(r.verbs[0]).allowed())",
  ].join(" ");
  const advice = [
    "Give a second install its own name with keelson manifests --name, or uninstall that one first.",
    "Remove the refused install with keelson uninstall, since kubectl delete would remove parts of both.",
  ].join(" ");
  const constraints = {
    resourceRules: [
      rule("Cluster", "rbac.authorization.k8s.io", "clusterroles", "clusterrolebindings"),
      rule("Namespaced", "rbac.authorization.k8s.io", "rolebindings"),
      rule(
        "Cluster",
        "admissionregistration.k8s.io",
        "mutatingwebhookconfigurations",
        "validatingwebhookconfigurations",
      ),
      rule("Cluster", "apiextensions.k8s.io", "customresourcedefinitions"),
    ],
  };
  const checks = {
    variables: [
      { name: "before", expression: homesOf("oldObject", description) },
      { name: "after", expression: homesOf("object", description) },
    ],
    validations: [
      {
        expression: [
          "size(variables.before) == 0 || size(variables.after) == 0",
          "variables.before.exists(n, n in variables.after)",
          `(${holdsRole})`,
        ].join(" || "),
        messageExpression: `'this belongs to the install ${name} in the namespace ' + variables.before[0] + '. ${advice}'`,
      },
    ],
  };
  return admissionPolicy(name, `${name}-takeover-protection`, constraints, checks);
}

/** CEL for the namespaces in which an object expects the install. There are none if the object is not the install's. */
function homesOf(variable: string, description: Description): string {
  const { name } = description.operator;
  const ours = `.filter(s, s.name == '${webhookService(description)}').map(s, s.namespace)`;
  const cases = [
    `has(o.spec) ? [o.spec.?conversion.?webhook.?clientConfig.?service].filter(s, s.hasValue()).map(s, s.value())${ours}`,
    `o.metadata.?labels[?'app.kubernetes.io/name'].orValue('') != '${name}' ? []`,
    `has(o.webhooks) ? o.webhooks.filter(w, has(w.clientConfig.service)).map(w, w.clientConfig.service)${ours}`,
    // The operator may give the same label to bindings that it makes, whose subjects are free to move.
    `has(o.subjects) ? o.subjects.filter(s, s.kind == 'ServiceAccount' && has(s.namespace) && s.name in ['${name}', '${name}-metrics-reader']).map(s, s.namespace)`,
    `[o.metadata.?annotations[?'${homeAnnotation}'].orValue('')].filter(n, n != '')`,
  ];
  return `[dyn(${variable})].map(o, ${cases.join(" : ")})[0]`;
}
