import type { Fields, Kind } from "@keelson/api";

/** One direction of a conversion, as its author wrote it. */
export type ConvertFunc = (object: Fields) => unknown;

/** A conversion between the hub and one other version, in one direction. */
export interface Step {
  readonly from: Kind;
  readonly to: Kind;
  readonly forth: ConvertFunc;
  readonly back: ConvertFunc;
}

/** Knows the way between the versions of some kinds. */
export interface Conversions {
  steps(kind: string, from: string, to: string): Step[];
}

/** The same step, the other way. */
export function reversed({ from, to, forth, back }: Step): Step {
  return { from: to, to: from, forth: back, back: forth };
}
