import type { InputOf, Kind, ObjectMeta, ObjectOf } from "@keelson/api";

/** What a conversion returns. `status` is kept as it was if left out, and so is all metadata. */
export type Converted<K extends Kind> = Omit<InputOf<K>, "apiVersion" | "kind" | "metadata"> & {
  readonly metadata?: Pick<ObjectMeta, "labels" | "annotations">;
};

/**
 * How one version of a kind becomes the hub version, and back. Both get a copy that they may keep parts of, with every
 * required field and default. What the other version cannot hold is saved in an annotation, and restored on the way back.
 */
export interface Conversion<Hub extends Kind, Spoke extends Kind> {
  /** Converts an object of the other version to the hub version. */
  toHub(this: void, object: ObjectOf<Spoke>): Converted<Hub>;
  /** Converts an object of the hub version to the other version. */
  fromHub(this: void, object: ObjectOf<Hub>): Converted<Spoke>;
}
