// Tells a write that only adds to an object from one that could lose something.
import { deepEqual, isFields } from "@keelson/api";

/** Whether `next` has every field, value and list item of `current`. */
export function keepsAll(current: unknown, next: unknown): boolean {
  if (isFields(current) && isFields(next))
    return Object.entries(current).every(([name, value]) => keepsAll(value, next[name]));
  if (Array.isArray(current) && Array.isArray(next))
    return current.every((item) => next.some((each) => deepEqual(item, each)));
  return current === undefined || deepEqual(current, next);
}

/** The same for the fields that `applied` names. */
export function overwritesNothing(current: unknown, applied: unknown): boolean {
  if (!isFields(current) || !isFields(applied)) return applied === undefined || keepsAll(current, applied);
  return Object.entries(applied).every(([name, value]) => overwritesNothing(current[name], value));
}
