import type { LabelRequirement } from "keelson/api";
import type { KatalystCustomConfig } from "./kinds.ts";
import type { Target } from "./target.ts";

type Selector = readonly LabelRequirement[];

/** What is wrong with a target, by itself or beside the other live ones of its type, if anything. */
export function faultOf(
  target: Target,
  others: readonly Target[],
  kcc: KatalystCustomConfig["spec"],
): string | undefined {
  const { selector, nodeNames, lifetime, priority } = target;
  const clash = (what: string, isRival: (other: Target) => boolean): string | undefined => {
    const rivals = others.filter(isRival).map(({ key }) => key);
    return rivals.length > 0 ? `${what}: ${rivals.join(", ")}` : undefined;
  };

  if (target.malformed) return target.malformed;
  if (nodeNames.length > 0) {
    if (selector) return "Give nodeLabelSelector or nodeNames, not both";
    if (lifetime === undefined) return "nodeNames needs a lastDuration";
    if (lifetime instanceof Error) return lifetime.message;
    return clash("Other targets list the same nodes", (other) => other.nodeNames.some((n) => nodeNames.includes(n)));
  }
  if (lifetime !== undefined) return "lastDuration is only for a target with nodeNames";
  if (!selector) return clash("Other targets are global too", (other) => other.global);
  if (selector instanceof Error) return selector.message;

  const keys = kcc.nodeLabelSelectorAllowedKeyList?.find((each) => each.priority === priority)?.keyList;
  if (!keys) return `The KatalystCustomConfig allows no selector at priority ${priority}`;
  const stray = selector.find(({ key }) => !keys.includes(key));
  if (stray) return `The KatalystCustomConfig does not allow the label ${stray.key} at priority ${priority}`;
  return clash(
    "Other selectors of this priority overlap it",
    (other) => other.priority === priority && Array.isArray(other.selector) && overlap(selector, other.selector, keys),
  );
}

/** Whether two selectors overlap on every one of `keys`, by Katalyst's rules. */
export function overlap(a: Selector, b: Selector, keys: readonly string[]): boolean {
  return keys.every((key) => {
    const [ours, theirs] = [termsOn(a, key), termsOn(b, key)];
    return admits(ours, theirs) || admits(theirs, ours);
  });
}

interface Terms {
  readonly demanded: readonly string[];
  readonly excluded: readonly string[];
}

function termsOn(selector: Selector, key: string): Terms {
  const valuesOf = (operator: string): string[] =>
    selector.filter((term) => term.key === key && term.operator === operator).flatMap(({ values = [] }) => values);
  return { demanded: valuesOf("In"), excluded: valuesOf("NotIn") };
}

/** Whether `a` lets through some value that `b` asks for. */
function admits(a: Terms, b: Terms): boolean {
  if (b.demanded.length === 0) return a.demanded.length === 0 && a.excluded.length > 0;
  if (b.demanded.some((value) => a.demanded.includes(value))) return true;
  if (a.excluded.length > 0) return b.demanded.some((value) => !a.excluded.includes(value));
  return a.demanded.length === 0;
}
