// CRDs from Go often bound or default a field with the ends of int64, which a `number` cannot hold.
import { isFields } from "@keelson/api";

/** An integer beyond 2^53 in a CRD's schema. It is plain JSON, so it survives copies, and is written as its digits. */
export interface ExactInteger {
  readonly rawJSON: string;
}

/** The digits of an `ExactInteger`, or `undefined` for any other value. */
export function exactDigits(value: unknown): string | undefined {
  if (!isFields(value) || typeof value.rawJSON !== "string" || Object.keys(value).length > 1) return undefined;
  return /^-?[1-9]\d{15,}$/.test(value.rawJSON) ? value.rawJSON : undefined;
}

/** Whether the server keeps this keyword of a schema as a float64, and so rounds it just as a `number` does. */
export function isFloatKeyword(key: unknown): boolean {
  return key === "minimum" || key === "maximum" || key === "multipleOf";
}
