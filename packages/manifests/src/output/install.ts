import { setTimeout as sleep } from "node:timers/promises";
import { backoffDelay, dynamicKind, formatKey, parseDuration } from "@keelson/api";
import type { Condition, Duration, DynamicKind, RulePermission, UntypedInput } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";

/** Options of `install`. */
export interface InstallOptions {
  /** For namespaced objects that name none; `default` by default. */
  readonly namespace?: string;
  /** The name under which the server records the writes; `keelson` by default. */
  readonly fieldManager?: string;
  /** The limit of each wait; a minute by default. */
  readonly timeout?: Duration;
  /** Aborts the installation. */
  readonly signal?: AbortSignal;
}

interface Crd {
  readonly metadata: { readonly name: string };
  readonly spec: {
    readonly group: string;
    readonly names: { readonly kind: string };
    readonly versions: readonly { readonly name: string; readonly served: boolean }[];
  };
  readonly status?: { readonly conditions?: readonly Condition[] | null };
}

/**
 * Applies objects in order, under strict field validation. It resolves once their CRDs are served and their service
 * accounts hold the roles that are bound to them, so an operator can start at once.
 *
 * @example
 * ```ts
 * await install(client, [crdOf(Site)]);
 * ```
 */
export async function install(
  client: Client,
  objects: readonly UntypedInput[],
  options: InstallOptions = {},
): Promise<void> {
  const { signal, fieldManager = "keelson" } = options;
  client = client.with({ signal });
  const until = async (what: string, done: () => Promise<unknown>): Promise<void> => {
    const deadline = performance.now() + parseDuration(options.timeout ?? "1m");
    for (let retries = 0; !(await done()); retries++) {
      if (performance.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
      await sleep(backoffDelay({ initial: 10, max: 200 }, retries), undefined, { signal });
    }
  };
  const pending: Crd[] = [];
  const awaitCrds = (): Promise<unknown> =>
    Promise.all(
      pending.splice(0).map((crd) => until(`the CRD ${crd.metadata.name} is served`, () => served(client, crd))),
    );

  for (const object of objects) {
    const { apiVersion = "", kind: name = "", metadata } = object;
    if (pending.some(({ spec }) => apiVersion.startsWith(`${spec.group}/`))) await awaitCrds();
    const kind = await client.discover({ apiVersion, kind: name });
    if (!kind) {
      const key = formatKey({ name: "", ...metadata });
      throw new Error(
        `Cannot install ${name} ${key}: the cluster does not serve ${name} in ${apiVersion}. Install its CRD first.`,
      );
    }
    const namespace = kind.scope === "Cluster" ? undefined : (metadata?.namespace ?? options.namespace ?? "default");
    const placed = { ...object, metadata: { ...metadata, namespace } };
    const stored = await client.apply(kind, placed, { fieldManager, fieldValidation: "Strict" });
    if (kind.group === "apiextensions.k8s.io") pending.push(stored as unknown as Crd);
  }
  await awaitCrds();
  const review = clusterKind("authorization.k8s.io/v1", "SubjectAccessReview");
  await Promise.all(
    reviewsOf(objects, options.namespace ?? "default").map((spec) =>
      until(`${spec.user} holds its roles`, async () => {
        const { status } = await client.create(review, { metadata: {}, spec });
        return (status as { allowed: boolean }).allowed;
      }),
    ),
  );
}

function clusterKind(apiVersion: string, kind: string): DynamicKind {
  return dynamicKind({ apiVersion, kind, scope: "Cluster" });
}

async function served(client: Client, { metadata: { name }, spec }: Crd): Promise<boolean> {
  const live = await client.get(clusterKind("apiextensions.k8s.io/v1", "CustomResourceDefinition"), { name });
  const conditions = (live as Crd | undefined)?.status?.conditions ?? [];
  const clash = conditions.find(({ type, status }) => type === "NamesAccepted" && status === "False");
  if (clash) throw new Error(`The CRD ${name} cannot be served: ${clash.message}.`);
  if (!conditions.some(({ type, status }) => type === "Established" && status === "True")) return false;
  for (const version of spec.versions.filter((each) => each.served)) {
    const kind = await client.discover({ apiVersion: `${spec.group}/${version.name}`, kind: spec.names.kind });
    if (!kind) return false;
    try {
      // A get of nothing reaches the kind's storage, and needs no conversion webhook.
      await client.get(kind, { name: "keelson-probe", ...(kind.scope === "Namespaced" && { namespace: "default" }) });
    } catch (error) {
      if (isApiError(error, "NotServed")) return false;
      throw error;
    }
  }
  return true;
}

/** One question for each rule that a binding among `objects` gives to a service account. */
function reviewsOf(objects: readonly UntypedInput[], fallback: string): { readonly user: string }[] {
  const rbac = objects.filter(({ apiVersion }) => apiVersion === "rbac.authorization.k8s.io/v1");
  return rbac.flatMap((binding) => {
    const ref = binding.roleRef as { kind: string; name: string } | undefined;
    const subjects = (binding.subjects ?? []) as { kind: string; name: string; namespace?: string }[];
    const account = subjects.find(({ kind }) => kind === "ServiceAccount");
    if (!ref || !account) return [];
    const namespace = binding.kind === "RoleBinding" ? (binding.metadata?.namespace ?? fallback) : undefined;
    const role = rbac.find(
      ({ kind, metadata }) =>
        kind === ref.kind &&
        metadata?.name === ref.name &&
        (kind !== "Role" || (metadata.namespace ?? fallback) === namespace),
    );
    if (!role || role.aggregationRule) return [];
    const user = `system:serviceaccount:${account.namespace ?? namespace}:${account.name}`;
    return ((role.rules ?? []) as RulePermission[]).flatMap(({ apiGroups, resources, resourceNames, verbs }) => {
      if (!resources?.[0]) return [];
      const [resource, subresource] = resources[0].split("/");
      const target = { namespace, group: apiGroups?.[0], resource, subresource, name: resourceNames?.[0] };
      return [{ user, resourceAttributes: { ...target, verb: verbs.at(-1) } }];
    });
  });
}
