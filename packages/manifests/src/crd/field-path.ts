/** The path of a field of the object at `path`: `.spec.size`, or `.spec["a.b"]` for a name that is no plain word. */
export function fieldPath(path: string, name: string): string {
  return /^[\w-]+$/.test(name) ? `${path}.${name}` : `${path || "."}[${JSON.stringify(name)}]`;
}
