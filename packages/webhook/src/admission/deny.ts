import type { FieldError } from "@keelson/api";

/** A handler's refusal of a request. Make one with `deny`. */
export class Denial {
  /** What the user is told. */
  readonly message: string;
  /** The fields that are wrong, if it names any. */
  readonly errors: readonly FieldError[];

  /** Call `deny` instead. */
  constructor(message: string, errors: readonly FieldError[]) {
    this.message = message;
    this.errors = errors;
  }
}

/**
 * Refuses the request as `Forbidden` (403). Return it from a handler.
 *
 * @example
 * ```ts
 * return deny("the namespace is frozen");
 * ```
 */
export function deny(message: string): Denial;
/**
 * Refuses the request as `Invalid` (422), naming a field such as `spec.containers[0].image`.
 *
 * @example
 * ```ts
 * return deny("spec.image", "pin a tag");
 * ```
 */
export function deny(field: string, message: string): Denial;
/**
 * Refuses the request as `Invalid` (422) for several fields at once. With no errors it allows the request.
 *
 * @example
 * ```ts
 * return deny(["spec.min", "spec.max"].map((field) => ({ field, message: "min must not exceed max" })));
 * ```
 */
export function deny(errors: readonly FieldError[]): Denial | undefined;
export function deny(first: string | readonly FieldError[], message?: string): Denial | undefined {
  if (typeof first === "string" && message === undefined) return new Denial(first, []);
  const errors = typeof first === "string" ? [{ field: first, message: message! }] : first;
  if (errors.length === 0) return undefined;
  const text = errors.map((error) => `${error.field}: ${error.message}`).join(", ");
  return new Denial(errors.length > 1 ? `[${text}]` : text, errors);
}
