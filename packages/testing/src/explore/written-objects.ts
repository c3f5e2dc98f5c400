import { formatKey, isSameResource, resourceName } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey } from "@keelson/api";
import { CoreEvent, Event, Lease, ReplicaSet } from "@keelson/api/kinds";
import type { Client, WriteReport } from "@keelson/client";
import type { CreatedObjects } from "../cluster/created-objects.ts";
import { ignoring } from "../cluster/poll.ts";

/** These tell of history rather than state. */
const passing = [Event, CoreEvent, Lease];

/** Where a run has written, which is where its end state lies. */
export class WrittenObjects {
  /** The names that were written, by `Kind`. */
  readonly names: Map<string, Set<string>> = new Map();
  /** The prefix of each name that the server generated. */
  readonly generated: Map<string, string> = new Map();
  readonly #places = new Map<string, { readonly kind: Kind; readonly namespace: string | undefined }>();
  readonly #keys = new Set<string>();

  /** Forgets the installation's writes. */
  clear(): void {
    for (const each of [this.names, this.generated, this.#places, this.#keys]) each.clear();
  }

  record(report: WriteReport): void {
    const { kind, namespace, subresource } = report.request;
    if (passing.some((each) => isSameResource(kind, each)) || subresource === "token") return;
    const stored = report.outcome === "stored" ? report.object.metadata : undefined;
    const name = stored?.name ?? report.request.name;
    this.#places.set(`${resourceName(kind)} ${namespace}`, { kind, namespace });
    if (!name) return;
    this.#keys.add(keyOf(kind, { namespace, name }));
    this.names.set(kind.kind, (this.names.get(kind.kind) ?? new Set<string>()).add(name));
    if (stored?.generateName) this.generated.set(name, stored.generateName);
  }

  /** The kind of an object that `read` has given, if this run wrote that kind. */
  kindOf({ apiVersion, kind }: KubeObject): Kind | undefined {
    return [...this.#places.values()].find((each) => each.kind.apiVersion === apiVersion && each.kind.kind === kind)
      ?.kind;
  }

  /**
   * Reads the objects that this run or the clean one wrote, and all of the same kinds in the run's own namespaces.
   * What Kubernetes' controllers make of a Deployment, or are about to delete, is left out.
   */
  async read(client: Client, created: CreatedObjects, clean: WrittenObjects = this): Promise<KubeObject[]> {
    const own = new Set(created.namespaces);
    const places = new Map([...clean.#places, ...this.#places]);
    const lists = await Promise.all(
      [...places].map(async ([place, { kind, namespace }]) => {
        const { items = [] } = (await ignoring(["NotServed"], client.list(kind, { namespace }))) ?? {};
        const whole = namespace !== undefined && own.has(namespace);
        const written = (key: string): boolean => this.#keys.has(key) || clean.#keys.has(key);
        const ours = items.filter(
          ({ metadata }) =>
            (whole && (clean.#places.has(place) || !isFixture(metadata.name, kind))) ||
            written(keyOf(kind, metadata)) ||
            created.has(metadata),
        );
        return { kind, namespace, items, ours };
      }),
    );
    const live = new Set(lists.flatMap(({ items }) => items.map(({ metadata }) => metadata.uid)));
    const listed = (kind: string, namespace: string | undefined): boolean =>
      lists.some((each) => each.kind.kind === kind && (each.namespace ?? namespace) === namespace);
    let objects = lists.flatMap(({ ours }) => ours).filter((object) => !isPartOfDeployment(object));
    for (;;) {
      const ending = objects.filter(({ kind, metadata }) => kind === "Namespace" && metadata.deletionTimestamp);
      const removable = objects.filter((object) => {
        const { namespace, ownerReferences = [] } = object.metadata;
        const orphan =
          ownerReferences.length > 0 &&
          ownerReferences.every(({ kind, uid }) => listed(kind, namespace) && !live.has(uid));
        const swept = orphan || ending.some(({ metadata }) => metadata.name === namespace);
        // One that a finalizer holds is for the operator to release.
        return ending.includes(object) || (swept && !object.metadata.finalizers?.length);
      });
      if (removable.length === 0) return objects;
      for (const { metadata } of removable) live.delete(metadata.uid);
      objects = objects.filter((object) => !removable.includes(object));
    }
  }
}

function keyOf(kind: Kind, key: ObjectKey): string {
  return `${resourceName(kind)} ${formatKey(key)}`;
}

/** Whether every namespace of a test has this object. */
function isFixture(name: string, kind: Kind): boolean {
  return kind.group === "rbac.authorization.k8s.io" || kind.plural === "serviceaccounts" || name === "kube-root-ca.crt";
}

/** Whether Kubernetes' own controllers made this of a Deployment. */
export function isPartOfDeployment({ kind, metadata }: KubeObject): boolean {
  const owner = ({ Pod: ReplicaSet.kind, ReplicaSet: "Deployment" } as Record<string, string>)[kind];
  return metadata.ownerReferences?.some((each) => each.kind === owner) ?? false;
}
