// What the commands ask of an object that an operator installs.

export function isCrd({ kind }: { readonly kind?: string }): boolean {
  return kind === "CustomResourceDefinition";
}

/** Whether deleting it would delete users' objects. */
export function holdsData(object: { readonly kind?: string }): boolean {
  return isCrd(object) || object.kind === "Namespace";
}
