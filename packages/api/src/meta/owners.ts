import type { KubeInput, KubeObject, OwnerReference } from "./object.ts";

/**
 * A reference to a stored object. A `controller` reference also blocks the owner's foreground deletion; an object
 * can have only one. The owner must be cluster-scoped or in the child's namespace.
 *
 * @example
 * ```ts
 * const metadata = { name: "pages", ownerReferences: [ownerReference(site, { controller: true })] };
 * ```
 */
export function ownerReference(owner: KubeObject, options: { readonly controller?: boolean } = {}): OwnerReference {
  const { apiVersion, kind, metadata } = owner;
  if (!apiVersion || !kind || !metadata?.name || !metadata.uid) {
    throw new TypeError("An owner needs an apiVersion, a kind, a name and a uid. Pass an object read from the server.");
  }
  const reference = { apiVersion, kind, name: metadata.name, uid: metadata.uid };
  return options.controller ? { ...reference, controller: true, blockOwnerDeletion: true } : reference;
}

/**
 * The reference to whatever controls an object, if anything does.
 *
 * @example
 * ```ts
 * const isOurs = controllerOf(deployment)?.uid === site.metadata.uid;
 * ```
 */
export function controllerOf(object: KubeInput): OwnerReference | undefined {
  return object.metadata?.ownerReferences?.find((reference) => reference.controller);
}
