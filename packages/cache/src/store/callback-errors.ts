import { formatKey } from "@keelson/api";
import type { KubeObject, ThrottledLog } from "@keelson/api";

const messages = {
  index: "An index threw, and omits the object",
  transform: "A transform threw, so the object is kept whole",
  listener: "A listener threw",
};

/** Logs what a user's function threw for an object. The cache carries on. */
export function logCallbackError(
  log: ThrottledLog,
  callback: keyof typeof messages,
  err: unknown,
  { metadata }: KubeObject,
): void {
  log.report("error", callback, messages[callback], { err, object: formatKey(metadata) });
}
