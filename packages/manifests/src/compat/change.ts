/** Each kind of breaking change, and what to do instead. The stages of a version have rules of their own. */
export const remedies = {
  "crd-removed": "Keep the kind in installs until its objects are gone.",
  "scope-changed": "Keep the scope. Objects of another scope need a new kind.",
  "name-changed": "Keep the name. To rename a kind, add a new one beside it.",
  "version-unserved": "Mark it deprecated for one release first, so that the server warns its clients.",
  "subresource-changed": "Keep it as it was, or change it in a new version.",
  "selectable-field-removed": "Keep it in selectableFields.",
  "versions-differ": "Convert between the versions, with .convert on the webhook server.",
  "field-removed": "Keep the field, as optional, and leave it out of a new version.",
  "unknown-fields-pruned": "Keep them, as z.looseObject and z.record do, and prune them in a new version.",
  "field-declared": "Use a name that no object has, and waive this; or declare it in a new version.",
  "type-changed": "Add a field of the new type, or change it in a new version.",
  "field-required": "Make it optional, or require it in a new version.",
  "bound-tightened": "Keep the bound, and check new values in a webhook; or tighten it in a new version.",
  "enum-narrowed": "Keep the values, and check new ones in a webhook; or drop them in a new version.",
  "pattern-changed": "If it accepts all that it did, waive this. Otherwise change it in a new version.",
  "format-changed": "Keep the format, and check new values in a webhook; or change it in a new version.",
  "alternatives-changed": "If they accept all that they did, waive this. Otherwise change them in a new version.",
  "rule-added":
    "If every stored object and every client's write passes it, waive this. Otherwise add it in a new version.",
  "default-changed":
    "Keep the default as it was, and choose the value in the controller; or change it in a new version.",
  "nullable-changed": "Keep it as it was, or change it in a new version.",
  "merging-changed": "Keep it as it was, or change it in a new version.",
  "unknown-change": "If stored objects and clients can bear it, waive this. Otherwise change it in a new version.",
} as const;

/** What is wrong at one place. */
export interface Finding {
  readonly rule: keyof typeof remedies;
  /** A field, such as `.spec.ports[*].name`; `.` for the whole object. */
  readonly path?: string;
  readonly problem: string;
}

/** A change to a CRD that would break or lose stored objects, or break clients. */
export interface BreakingChange {
  /** The CRD's name. */
  readonly crd: string;
  readonly version?: string;
  readonly path?: string;
  readonly rule: string;
  readonly problem: string;
  readonly remedy: string;
}

/** A value in a message. */
export function shown(value: unknown): string {
  return value === undefined ? "none" : JSON.stringify(value);
}
