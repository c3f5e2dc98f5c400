// The garbage collector cannot follow an owner reference to a version that is not served, and so never deletes that
// object. An operator mends the references in the kinds that it has rights for. Only an administrator can reach the rest.
import { dynamicKind, formatKey, resourceName } from "@keelson/api";
import type { Kind, ObjectMeta, Scope } from "@keelson/api";
import * as builtIn from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Crd } from "@keelson/manifests";
import type { Target } from "./target.ts";

type Spec = Crd["spec"];
type References = NonNullable<ObjectMeta["ownerReferences"]>;

const maxAttempts = 8;

/** The versions that references may name while `next` replaces `live`, unless `next` takes none away. */
export function versionsLeft(live: Spec, next: Spec): string[] | undefined {
  const loses = live.versions.some(({ name, served }) => {
    const kept = next.versions.find((each) => each.name === name);
    return !kept || (served && !kept.served);
  });
  return loses ? servedVersions(next).filter((name) => servedVersions(live).includes(name)) : undefined;
}

/**
 * Points the owner references to a kind at the first of `versions`, unless they name one of these, in every built-in and
 * custom kind. Gives the kinds that could not be searched, each with the reason.
 */
export async function mendOwnerReferences(
  target: Target,
  { group, names }: Spec,
  versions: readonly string[],
): Promise<string[]> {
  const [version] = versions;
  const isStale = ({ apiVersion, kind }: References[number]): boolean =>
    kind === names.kind && apiVersion.startsWith(`${group}/`) && !versions.includes(apiVersion.slice(group.length + 1));

  const mend = async (kind: Kind, key: Pick<ObjectMeta, "namespace" | "name">): Promise<void> => {
    for (let attempts = 1; ; attempts++) {
      const object = await target.client.get(kind, key, { metadataOnly: true });
      const { resourceVersion, ownerReferences: before = [] } = object?.metadata ?? {};
      if (!before.some(isStale)) return;
      const apiVersion = `${group}/${version}`;
      const ownerReferences = before.map((each) => (isStale(each) ? { ...each, apiVersion } : each));
      try {
        await target.client.patch(kind, key, { merge: { metadata: { resourceVersion, ownerReferences } } });
        return target.report({ ...kind, metadata: key }, `pointed at its ${names.kind} in ${version}`);
      } catch (cause) {
        if ((isApiError(cause, "Conflict") || isApiError(cause, "NotFound")) && attempts < maxAttempts) continue;
        const problem = `${kind.kind} ${formatKey(key)} would outlast its ${names.kind}, whose version it names`;
        throw new Error(`${problem}: ${(cause as Error).message}`, { cause });
      }
    }
  };

  const unsearched: string[] = [];
  for (const kind of await kindsIn(target)) {
    const due: Pick<ObjectMeta, "namespace" | "name">[] = [];
    try {
      for await (const { items } of target.client.pages(kind, { metadataOnly: true })) {
        for (const { namespace, name, ownerReferences } of items.map(({ metadata }) => metadata))
          if (ownerReferences?.some(isStale)) due.push({ namespace, name });
      }
    } catch (error) {
      // Reviews and the like cannot be listed, and an older cluster lacks some built-in kinds.
      const holdsNothing = isApiError(error) && (error.code === 404 || error.code === 405);
      if (!holdsNothing) unsearched.push(`${resourceName(kind)}: ${(error as Error).message}`);
    }
    for (const key of due) await mend(kind, key);
  }
  return unsearched;
}

/** The storage version comes first. */
export function servedVersions({ versions }: Spec): string[] {
  const served = versions.filter((each) => each.served);
  return served.toSorted((a, b) => Number(b.storage) - Number(a.storage)).map(({ name }) => name);
}

async function kindsIn({ client }: Target): Promise<Kind[]> {
  // The garbage collector ignores Events.
  const kinds = (Object.values(builtIn) as Kind[]).filter(({ plural }) => plural !== "events");
  for await (const { items } of client.pages(builtIn.CustomResourceDefinition, { pageSize: 20 })) {
    for (const { spec } of items) {
      const [version] = servedVersions(spec);
      if (version === undefined) continue;
      const { kind, plural } = spec.names;
      kinds.push(dynamicKind({ apiVersion: `${spec.group}/${version}`, kind, plural, scope: spec.scope as Scope }));
    }
  }
  return kinds;
}
