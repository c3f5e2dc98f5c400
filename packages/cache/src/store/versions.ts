import { compareVersions } from "@keelson/api";

/** Whether a resourceVersion is known to be `target` or later. */
export function isAtLeast(version: string | undefined, target: string): boolean {
  return version !== undefined && (compareVersions(version, target) ?? -1) >= 0;
}

/** Whether a resourceVersion is known to be later than `other`. */
export function isNewer(version: string, other: string): boolean {
  return (compareVersions(version, other) ?? 0) > 0;
}

/** Whether a resourceVersion can be compared with others. Those of some aggregated kinds cannot. */
export function isOrdered(version: string): boolean {
  return compareVersions(version, "1") !== undefined;
}
