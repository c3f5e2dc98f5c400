import { matchesSelector } from "keelson";
import type { ObjectMeta } from "keelson/api";
import type { Target } from "./target.ts";

/** The target that a node should load, out of the live ones of a type. There is none while that is in any doubt. */
export function winnerFor(
  node: Pick<ObjectMeta, "name" | "labels">,
  targets: readonly Target[],
  now: number,
): Target | undefined {
  if (!targets.every(({ current }) => current)) return undefined;
  const tiers = [
    targets.filter(({ nodeNames }) => nodeNames.includes(node.name)),
    // A selector that does not parse may have been meant for this node.
    targets.filter(({ selector }) => selector && (selector instanceof Error || matchesSelector(selector, node.labels))),
    targets.filter(({ global }) => global),
  ];
  const [first, second] = tiers.find((tier) => tier.length > 0)?.toSorted((a, b) => b.priority - a.priority) ?? [];
  return first?.valid && first.expiresAt > now && first.priority !== second?.priority ? first : undefined;
}
