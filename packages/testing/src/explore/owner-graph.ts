import { isSameResource, resourceName } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { Namespace } from "@keelson/api/kinds";
import type { BackupItem } from "../backup/backups.ts";
import type { IdlePoint } from "./faults.ts";

/** A run's data at one moment: who made each object, and which owns which. */
export class OwnerGraph {
  readonly items: readonly BackupItem[];
  readonly #written: ReadonlySet<string>;
  readonly #byScenario: readonly string[];

  /** It takes the uids of what the operator has written to, and of what the scenario made, oldest first. */
  constructor(items: readonly BackupItem[], written: ReadonlySet<string>, byScenario: readonly string[]) {
    this.items = items;
    this.#written = written;
    this.#byScenario = byScenario;
  }

  /** Whether there is data, and none of it is being deleted. A backup would leave that out. */
  get canBackUp(): boolean {
    return this.items.length > 0 && this.items.every(({ object }) => !object.metadata.deletionTimestamp);
  }

  /** What the operator made. */
  get children(): BackupItem[] {
    return this.items.filter(({ object: { metadata } }) => {
      return this.#written.has(metadata.uid) && !this.#byScenario.includes(metadata.uid);
    });
  }

  /** The scenario's objects that own some of the operator's, less Namespaces, which take their content with them. */
  get owners(): BackupItem[] {
    return this.items.filter(({ kind, object }) => !isSameResource(kind, Namespace) && this.#isRoot(object));
  }

  get resources(): Omit<IdlePoint, "after"> {
    const of = (items: readonly BackupItem[]): string[] => [...new Set(items.map(({ kind }) => resourceName(kind)))];
    return { children: of(this.children), owners: of(this.owners) };
  }

  /** What these own, at any depth. */
  descendantsOf(owners: readonly BackupItem[]): BackupItem[] {
    const found = new Set(owners);
    for (const { object } of found) for (const child of this.#ownedBy(object)) found.add(child);
    return [...found].filter((item) => !owners.includes(item));
  }

  /**
   * Orders a restore so that a running operator is not misled: each object comes after those that it owns, and the
   * scenario's owners come last, oldest first. An owner that came earlier would rightly get new children.
   */
  ownersLast(items: readonly BackupItem[]): BackupItem[] {
    const heightOf = (object: KubeObject, above: readonly KubeObject[]): number => {
      const own = this.#isRoot(object) ? this.items.length + this.#byScenario.indexOf(object.metadata.uid) : 0;
      const below = this.#ownedBy(object).filter((child) => !above.includes(child.object));
      return Math.max(own, ...below.map((child) => 1 + heightOf(child.object, [...above, child.object])));
    };
    const made = new Set(this.children.map(({ object }) => object.metadata.uid));
    const rank = ({ kind, object }: BackupItem): number => {
      if (isSameResource(kind, Namespace)) return -1;
      const builtIn = !kind.group.includes(".");
      return heightOf(object, []) || (builtIn || made.has(object.metadata.uid) ? 0 : 0.5);
    };
    return items.toSorted((a, b) => rank(a) - rank(b));
  }

  #isRoot(object: KubeObject): boolean {
    const operated = (child: BackupItem): boolean => this.#written.has(child.object.metadata.uid);
    return this.#byScenario.includes(object.metadata.uid) && this.#ownedBy(object).some(operated);
  }

  /** A child has its owner's uid in a reference or, where Kubernetes forbids one, in a label. */
  #ownedBy({ metadata: { uid } }: KubeObject): BackupItem[] {
    return this.items.filter(({ object: { metadata } }) => {
      const references = (metadata.ownerReferences ?? []).map((each) => each.uid);
      return metadata.uid !== uid && [...references, ...Object.values(metadata.labels ?? {})].includes(uid);
    });
  }
}
