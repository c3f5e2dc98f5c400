import type { Fields } from "@keelson/api";
import type { LazyManagedFields } from "../json/managed-fields.ts";
import { diff, type PatchOperation } from "../json/patch.ts";
import { Snapshot } from "../json/snapshot.ts";

/** What a handler did to its draft. */
export interface Edits {
  readonly patch: readonly PatchOperation[];
  /** Whether some of it has been left out of the patch. */
  readonly confined: boolean;
}

/** Gives what may be kept of an edited object, or `undefined` if all may. */
type Confine = (original: Fields, edited: Fields) => Fields | undefined;

/** The object that a mutating handler edits in place, and the memory of how it was sent. */
export class Draft {
  readonly #object: Fields;
  readonly #managedFields: LazyManagedFields | undefined;
  readonly #snapshot: Snapshot<Fields>;

  constructor(object: Fields, managedFields: LazyManagedFields | undefined) {
    this.#object = object;
    this.#managedFields = managedFields;
    const record = (): Snapshot<Fields> => new Snapshot(object);
    this.#snapshot = managedFields ? managedFields.skipDuring(record) : record();
  }

  /** The object as it was sent. Parts that have not been edited are the draft's own, not copies. */
  original(): Fields {
    const original = this.#snapshot.original();
    const lazy = this.#managedFields;
    if (lazy && managedFieldsOf(original) === lazy && managedFieldsOf(this.#object) !== lazy) {
      (original.metadata as Fields).managedFields = lazy.parse();
    }
    return original;
  }

  /** The patch from the object as it was sent to as much of the draft as `confine` keeps. */
  edits(confine: Confine): Edits {
    const lazy = this.#managedFields;
    const edits = lazy?.skipDuring(() => this.#compare(confine));
    // The stand-in reaches a patch only where metadata was copied or moved.
    const mayHoldStandIn = edits?.confined || edits?.patch.some((each) => each.op !== "remove" && each.value === lazy);
    return edits && !mayHoldStandIn ? edits : this.#compare(confine);
  }

  #compare(confine: Confine): Edits {
    const original = this.original();
    if (original === this.#object) return { patch: [], confined: false };
    const kept = confine(original, this.#object);
    return { patch: diff(original, kept ?? this.#object), confined: kept !== undefined };
  }
}

function managedFieldsOf({ metadata }: Fields): unknown {
  return (metadata as Fields | null | undefined)?.managedFields;
}
