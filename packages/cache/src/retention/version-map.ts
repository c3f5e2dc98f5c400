import type { ObjectKey } from "@keelson/api";

/** The names and resourceVersions of objects, at about a hundred bytes each. */
export class VersionMap {
  size = 0;
  readonly #namespaces = new Map<string, Map<string, number | string>>();

  get({ namespace = "", name }: ObjectKey): string | undefined {
    return this.#namespaces.get(namespace)?.get(name)?.toString();
  }

  set({ namespace = "", name }: ObjectKey, version: string): void {
    let names = this.#namespaces.get(namespace);
    if (!names) this.#namespaces.set(namespace, (names = new Map()));
    this.size -= names.size;
    // A small number takes no memory of its own.
    this.size += names.set(name, /^[1-9]\d{0,14}$/.test(version) ? Number(version) : version).size;
  }

  delete({ namespace = "", name }: ObjectKey): void {
    const names = this.#namespaces.get(namespace);
    if (!names?.delete(name)) return;
    this.size--;
    if (names.size === 0) this.#namespaces.delete(namespace);
  }

  /** Whether it has any object in this namespace or, without one, at all. */
  hasAny(namespace: string | undefined): boolean {
    return namespace === undefined ? this.size > 0 : this.#namespaces.has(namespace);
  }

  *keys(): Generator<ObjectKey> {
    for (const [namespace, names] of this.#namespaces) {
      for (const name of names.keys()) yield namespace ? { namespace, name } : { name };
    }
  }
}
