import { copy, deepEqual, findCondition, isFields, timestamp } from "@keelson/api";
import type { Condition, ConditionSet, Fields, Kind, KubeObject } from "@keelson/api";
import { keeps, schemaOf } from "../schema/structural.ts";
import type { Schema } from "../schema/structural.ts";
import type { ReconcileResult } from "../types/report.ts";
import { field, keysOf } from "../util/diff.ts";
import { fitCondition } from "./conditions.ts";
import { redactMessages } from "./messages.ts";

/** What is written to a condition of a kind whose schema is not known. Many schemas lack `observedGeneration`. */
const commonFields = ["type", "status", "reason", "message", "lastTransitionTime"];

/** The condition of a paused object. Its reason tells it from an operator's own condition of that type. */
export const pausedCondition = { type: "Paused", status: "True", reason: "PausedByAnnotation" } as const;

export function statusOf(object: KubeObject): Fields {
  const status = field(object, "status");
  return isFields(status) ? status : {};
}

export function conditionsOf(status: Fields): readonly Condition[] {
  return Array.isArray(status.conditions) ? (status.conditions as Condition[]) : [];
}

/** The status that one reconcile is working on. */
export class StatusDraft {
  readonly fields: Fields;
  /** What the installed CRD says of the status. */
  readonly schema: Schema;
  readonly #kind: Kind;
  readonly #object: KubeObject;
  readonly #base: Fields;
  /** Absent where a status write itself raises the generation, so that it could never be caught up with. */
  #generation: number | undefined;
  /** The types of the conditions that this reconcile has set. */
  readonly #set = new Set<string>();

  constructor(kind: Kind, object: KubeObject, schema: Schema, fields: Fields = copy(statusOf(object))) {
    this.schema = schema;
    this.#kind = kind;
    this.#object = object;
    this.#base = statusOf(object);
    this.#generation = kind.status?.subresource ? object.metadata.generation : undefined;
    this.fields = fields;
  }

  /**
   * A draft to report in and finish, which leaves this one as it is. The fields in `undone` are as they were stored.
   */
  fork(undone: readonly string[] = []): StatusDraft {
    const fork = new StatusDraft(this.#kind, this.#object, this.schema, { ...this.fields });
    fork.#generation = this.#generation;
    for (const key of undone) {
      if (Object.hasOwn(this.#base, key)) fork.fields[key] = this.#base[key];
      else delete fork.fields[key];
    }
    if (!undone.includes("conditions")) for (const type of this.#set) fork.#set.add(type);
    return fork;
  }

  /** A fork for a CRD that keeps no `observedGeneration`. */
  withoutGeneration(): StatusDraft {
    const fork = this.fork();
    fork.#generation = undefined;
    fork.#editOwn((condition) => ({ ...condition, observedGeneration: undefined }));
    return fork;
  }

  /** Makes the conditions and other messages fit to publish. A message is cut only after it has been redacted. */
  finish(redact: (text: string) => string, now: number): void {
    const items = schemaOf(this.schema, "conditions")?.items;
    this.#editOwn((condition) => {
      const stored = findCondition(conditionsOf(this.#base), condition.type);
      const message = condition.message && redact(condition.message);
      return fitCondition({ ...condition, message }, stored, items, now);
    });
    const own = conditionsOf(this.fields).filter(({ type }) => this.#set.has(type));
    Object.assign(this.fields, redactMessages(this.fields, { stored: this.#base, conditions: own }, redact));
  }

  #editOwn(edit: (condition: Condition) => Condition): void {
    if (this.#set.size === 0 || !Array.isArray(this.fields.conditions)) return;
    this.fields.conditions = conditionsOf(this.fields).map((each) => (this.#set.has(each.type) ? edit(each) : each));
  }

  /**
   * Takes note of a write. No reconcile follows one's own edit of the spec, so this reconcile answers for that
   * generation.
   */
  recordWrite({ metadata: before }: KubeObject, { metadata: { generation } }: KubeObject): void {
    if (before.uid !== this.#object.metadata.uid || this.#generation === undefined) return;
    if (before.generation !== this.#generation || generation === this.#generation) return;
    this.#generation = generation;
    this.#editOwn((each) => ("observedGeneration" in each ? { ...each, observedGeneration: generation } : each));
  }

  /**
   * The transition time is judged against the stored status, so a flip and its undoing within a reconcile leave it
   * alone.
   */
  setCondition({ type, status, reason, message }: Condition, now: number): void {
    const stored = findCondition(conditionsOf(this.#base), type);
    this.#set.add(type);
    const declared = schemaOf(schemaOf(this.schema, "conditions")?.items, "observedGeneration");
    const known =
      this.#kind.status?.conditionFields ?? ("dynamic" in this.#kind && !declared ? commonFields : undefined);
    const entries = Object.entries({
      type,
      status,
      reason,
      message,
      observedGeneration: this.#generation,
      lastTransitionTime: (stored?.status === status && stored.lastTransitionTime) || timestamp(now),
    });
    // The server drops these, and the next reconcile must not find that a difference.
    const omitted = (key: string, value: unknown): boolean =>
      value === undefined || (value === "" && this.#kind.builtIn === true) || known?.includes(key) === false;
    const condition = Object.fromEntries(entries.filter(([key, value]) => !omitted(key, value)));
    this.fields.conditions = withCondition(conditionsOf(this.fields), type, condition as unknown as Condition);
  }

  /** Records how the reconcile ended, in the conditions that kstatus reads. */
  report(
    type: string,
    { result, reason = "Reconciled", message = "" }: ReconcileResult,
    now: number,
    set?: ConditionSet,
  ): void {
    const before = findCondition(conditionsOf(this.#base), type);
    for (const condition of set?.summarize(conditionsOf(this.fields), now) ?? []) {
      if (condition.type === type || !findCondition(conditionsOf(this.fields), condition.type)) {
        this.setCondition(condition, now);
      }
    }
    if (findCondition(conditionsOf(this.fields), pausedCondition.type)?.reason === pausedCondition.reason) {
      this.fields.conditions = withCondition(conditionsOf(this.fields), pausedCondition.type, undefined);
    }
    if (result !== "done") this.setCondition({ type, status: "False", reason, message }, now);
    else if (!set) this.setCondition({ type, status: "True", reason, message }, now);
    for (const [flag, raisedBy] of [
      ["Reconciling", "waiting"],
      ["Stalled", "stalled"],
    ] as const) {
      const current = findCondition(conditionsOf(this.fields), flag);
      // Several controllers may report on one object. A flag is the one's whose condition it repeats.
      const ours = !current || (current.reason === before?.reason && current.message === before?.message);
      const types = schemaOf(schemaOf(this.schema, "conditions")?.items, "type")?.enum;
      if (!ours || flag === type || types?.includes(flag) === false) continue;
      if (result === raisedBy) this.setCondition({ type: flag, status: "True", reason, message }, now);
      else if (current) this.fields.conditions = withCondition(conditionsOf(this.fields), flag, undefined);
    }
    if (set) this.fields.conditions = conditionsOf(this.fields).toSorted((a, b) => (a.type < b.type ? -1 : 1));
    const kept =
      this.#kind.status?.fields?.includes("observedGeneration") !== false && keeps(this.schema, "observedGeneration");
    if (this.#generation !== undefined && kept) this.fields.observedGeneration = this.#generation;
  }

  /**
   * This reconcile's changes, laid over the status as it now is. A list that another writer has changed too cannot be
   * merged: theirs stays, and `onConflict` is called.
   */
  mergeOnto(current: Fields, onConflict: () => void): Fields {
    const merge = (base: unknown, ours: unknown, theirs: unknown, path: string): unknown => {
      if (deepEqual(base, theirs)) return ours;
      if (deepEqual(base, ours) || deepEqual(ours, theirs)) return theirs;
      if (isFields(ours) && isFields(theirs)) {
        const keys = keysOf(ours, theirs);
        return Object.fromEntries(
          keys.map((key) => [key, merge(field(base, key), field(ours, key), field(theirs, key), `${path}.${key}`)]),
        );
      }
      if (path === ".conditions") return mergeConditions(this.#base, this.fields, current);
      if (!Array.isArray(theirs)) return ours;
      onConflict();
      return theirs;
    };
    return merge(this.#base, this.fields, current, "") as Fields;
  }
}

function mergeConditions(base: Fields, ours: Fields, theirs: Fields): readonly Condition[] {
  let merged = conditionsOf(theirs);
  for (const { type } of [...conditionsOf(base), ...conditionsOf(ours)]) {
    const wanted = findCondition(conditionsOf(ours), type);
    if (!deepEqual(findCondition(conditionsOf(base), type), wanted)) merged = withCondition(merged, type, wanted);
  }
  return merged;
}

/** Replaces, adds or removes the condition of a type. */
function withCondition(conditions: readonly Condition[], type: string, condition: Condition | undefined): Condition[] {
  const at = conditions.findIndex((each) => each.type === type);
  const added = condition ? [condition] : [];
  return at < 0 ? [...conditions, ...added] : conditions.toSpliced(at, 1, ...added);
}
