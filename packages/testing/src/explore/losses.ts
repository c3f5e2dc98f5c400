import { controllerOf } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import type { Baseline } from "./compare.ts";
import { readable, times, uids } from "./state.ts";
import type { Difference, EndState } from "./state.ts";

/** What must hold after a data fault. */
export interface Expectation {
  readonly before: EndState;
  /** These very objects must still exist. */
  readonly kept: readonly KubeObject[];
  /** Whether the operator had a right to generate values anew. */
  readonly renewed?: boolean;
  /** Whether an object's changes say nothing about the operator. */
  excused?(object: KubeObject): boolean;
}

/** What records an object's history, or keelson's hold on it. */
const history = /: metadata\.(?:generateName|ownerReferences|\w+\["keelson\.dev\/)|generation"?\]?$/i;
const inStatus = /^[^:]* \S+: status\b/;
const shortestGenerated = 10;
const ofDeployment = /^Deployment \S+: status/;

/** Which of these very objects a state lacks. */
export function deletions(kept: readonly KubeObject[], after: EndState, baseline: Baseline): Difference[] {
  return kept
    .filter(({ metadata }) => !after.objects.some((each) => isSame(each, metadata.uid)))
    .map((object) => {
      const place = baseline.nameOf(object);
      const again = after.objects.some((each) => baseline.nameOf(each) === place && !each.metadata.deletionTimestamp);
      return { place, text: `${place} was deleted${again ? " and made again" : ""}`, inNumber: true };
    })
    .filter(({ place }) => !baseline.ignores(place));
}

/**
 * What a data fault cost: objects that were deleted, added or orphaned, and values that changed. A status is made anew
 * from what can be seen, so there only a condition that turns and a generated value count.
 */
export function losses(expectation: Expectation, state: EndState, baseline: Baseline): Difference[] {
  const compared = (each: EndState): EndState => ({
    ...each,
    objects: each.objects.filter((object) => !expectation.excused?.(object)).map(readable),
  });
  const [before, after] = [compared(expectation.before), compared(state)];
  const plain = scrubber([...expectation.before.objects, ...expectation.kept, ...state.objects], baseline);
  const generated = ({ place, was = "" }: Difference): boolean =>
    baseline.isRandom(place, before) || was.search(uids) >= 0;
  const counts = (difference: Difference): boolean => {
    const { place, only, was } = difference;
    if (history.test(place) || (expectation.renewed && generated(difference))) return false;
    // Without an exact comparison a short value, such as a port, may be allotted anew.
    if (!baseline.exact && !(generated(difference) && (was ?? "").length >= shortestGenerated)) return false;
    if (!inStatus.test(place)) return true;
    if (/: status\.conditions\[[^\]]*\]\.status$/.test(place)) return only === undefined;
    return !place.includes("conditions[") && was?.startsWith('"') === true && generated(difference);
  };
  const deleted = deletions(expectation.kept, state, baseline);
  const drift = baseline.drift(before, after, plain);
  const changed = drift.filter((each) => counts(each) && !deleted.some(({ place }) => plain(place) === each.place));
  const found = [...deleted, ...changed, ...abandoned(before, after, baseline)];
  // A Deployment that has yet to roll out again may explain the rest.
  return found.length === 0 ? [] : [...found, ...drift.filter(({ place }) => ofDeployment.test(place))];
}

/** The operator's children that no longer have their controller. */
function abandoned(before: EndState, after: EndState, baseline: Baseline): Difference[] {
  const now = new Map(after.objects.map((object) => [baseline.nameOf(object), object]));
  return before.objects.flatMap((object) => {
    const owner = controllerOf(object);
    const name = baseline.nameOf(object);
    const place = `${name}: metadata.ownerReferences`;
    const marked = owner && Object.values(object.metadata.labels ?? {}).includes(owner.uid);
    if (!marked || !now.has(name) || controllerOf(now.get(name)!) || baseline.ignores(place)) return [];
    if (!after.objects.some(({ kind, metadata }) => kind === owner.kind && metadata.name === owner.name)) return [];
    return { place, text: `${place} no longer has ${owner.kind} ${owner.name}`, inNumber: false };
  });
}

/** Replaces times, and the uids and versions of these objects, which an operator may rightly copy. */
function scrubber(objects: readonly KubeObject[], baseline: Baseline): (text: string) => string {
  const names = new Map(objects.map((each) => [each.metadata.uid, baseline.nameOf(each).replace(uids, "*")]));
  const versions = new Set(objects.map(({ metadata }) => metadata.resourceVersion));
  return (text) => {
    if (versions.has(text)) return "(version)";
    return text.replace(times, "(time)").replace(uids, (uid) => (names.has(uid) ? `(uid of ${names.get(uid)})` : uid));
  };
}

function isSame({ metadata }: KubeObject, uid: string): boolean {
  return metadata.uid === uid && !metadata.deletionTimestamp;
}
