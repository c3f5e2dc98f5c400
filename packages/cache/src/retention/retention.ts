import type { Keeps, Kind, LabelRequirement, ObjectMeta } from "@keelson/api";
import { matchesMetadata } from "../scope/query.ts";

/**
 * Each rule costs a list, and a test for each event. So after this many in one namespace a new rule asks only for its
 * labels' keys, and after half as many again for the whole namespace.
 */
const exactRules = 16;
/** Beyond this many namespaces, a new rule holds in all of them. */
const mostNamespaces = 1024;

/** Which objects a list asks for, as far as their metadata can say. */
export interface Selection {
  readonly namespace?: string | undefined;
  readonly terms: readonly LabelRequirement[];
  /** The uid in one of the owner references. */
  readonly owner?: string | undefined;
}

/** Objects that a mirror keeps whole. All of its parts must hold. */
export interface Rule extends Selection {
  readonly annotation?: string;
  readonly ownerKind?: Kind;
  /** Whether the mirror has every object that it selects, and not only those that changed since it was made. */
  loaded: boolean;
  /** Set while they are being fetched. */
  loading?: Promise<void> | undefined;
}

/** Whether an object of this kind is known to have this uid. */
export type IsOwner = (kind: Kind, uid: string) => boolean;

/** The rules for which objects of a scope are kept whole: what declarations keep, and what has been listed. */
export class Retention {
  readonly #declared = new Map<string, { readonly rule: Rule; users: number }>();
  /** By namespace, or under "" for all. A run may depend on any of them, so they stay. */
  readonly #listed = new Map<string, Rule[]>();
  #awaited: readonly Rule[] = [];

  /** Whether some rule wants every object. */
  get whole(): boolean {
    return this.declaredWhole !== undefined || this.#listed.get("")?.some(wantsAll) === true;
  }

  /** The rule of the declarations that keep every object, if there are any. */
  get declaredWhole(): Rule | undefined {
    return this.#declared.get(idOf({ terms: [] }))?.rule;
  }

  /** Whether someone relies on a rule that only a new list of the scope will load. */
  get owed(): boolean {
    return this.#awaited.some(({ loaded }) => !loaded) || this.#declared.values().some(({ rule }) => !rule.loaded);
  }

  /** Has the next list load a rule. */
  await(rule: Rule): void {
    this.#awaited = [...this.#awaited.filter((each) => !each.loaded && each !== rule), rule];
  }

  rules(): Rule[] {
    return [...this.#declared.values().map(({ rule }) => rule), ...[...this.#listed.values()].flat()];
  }

  /** Adds the rules of a declaration, until they are released. */
  declare(keeps: Keeps | undefined, loaded: boolean): Rule[] {
    const { label, annotation, ownerKind } = keeps ?? {};
    const parts: Omit<Rule, "loaded">[] = keeps ? [] : [{ terms: [] }];
    if (label) parts.push({ terms: [{ key: label, operator: "Exists" }] });
    if (annotation) parts.push({ terms: [], annotation });
    if (ownerKind) parts.push({ terms: [], ownerKind });
    return parts.map((part) => {
      const declared = this.#declared.get(idOf(part)) ?? { rule: { ...part, loaded }, users: 0 };
      this.#declared.set(idOf(part), declared);
      declared.users++;
      return declared.rule;
    });
  }

  release(rules: readonly Rule[]): void {
    for (const id of rules.map(idOf)) if (--this.#declared.get(id)!.users === 0) this.#declared.delete(id);
  }

  /** The first rule that wants an object. */
  ruleFor(metadata: ObjectMeta): Rule | undefined {
    for (const { rule } of this.#declared.values()) if (wants(rule, metadata)) return rule;
    if (this.#listed.size === 0) return undefined;
    const match = (rule: Rule): boolean => wants(rule, metadata);
    return this.#listed.get(metadata.namespace ?? "")?.find(match) ?? this.#listed.get("")?.find(match);
  }

  /** A rule that wants all that a selection gives. If there is none it makes one, which is `coarse` if labels cannot be relied on. */
  covering(selection: Selection, isOwner: IsOwner, coarse: boolean): Rule {
    const { owner } = selection;
    for (const { rule } of this.#declared.values()) {
      if (rule.annotation) continue;
      if (rule.ownerKind ? owner !== undefined && isOwner(rule.ownerKind, owner) : covers(rule, selection)) return rule;
    }
    const match = (rule: Rule): boolean => covers(rule, selection);
    const known = this.#listed.get(selection.namespace ?? "")?.find(match) ?? this.#listed.get("")?.find(match);
    return known ?? this.#widen(coarse ? { namespace: selection.namespace, terms: [] } : selection);
  }

  #widen(selection: Selection): Rule {
    const room = this.#listed.size < mostNamespaces || this.#listed.has(selection.namespace ?? "");
    const namespace = room ? selection.namespace : undefined;
    const rules = this.#listed.get(namespace ?? "") ?? [];
    const keys = selection.terms.filter(needsKey).map(({ key }) => ({ key, operator: "Exists" }));
    const wider = rules.length < exactRules ? selection : { terms: rules.length < exactRules * 1.5 ? keys : [] };
    const rule = { ...wider, namespace, loaded: false };
    this.#listed.set(namespace ?? "", [...rules, rule]);
    return rule;
  }
}

/** Whether a rule selects an object. */
export function wants(rule: Rule, metadata: ObjectMeta): boolean {
  const { annotation, ownerKind } = rule;
  if (annotation) return metadata.annotations?.[annotation] !== undefined;
  if (!ownerKind) return matchesMetadata(rule, rule.terms, { metadata });
  return (metadata.ownerReferences ?? []).some(
    ({ apiVersion, kind }) =>
      kind === ownerKind.kind && apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/"))) === ownerKind.group,
  );
}

function idOf({ terms, annotation, ownerKind }: Omit<Rule, "loaded">): string {
  return `${terms[0]?.key} ${annotation} ${ownerKind?.kind}.${ownerKind?.group}`;
}

function wantsAll({ terms, owner }: Rule): boolean {
  return terms.length === 0 && owner === undefined;
}

/** Whether a rule of this namespace, or of all, selects whatever a selection does. */
function covers(rule: Rule, { terms, owner }: Selection): boolean {
  if (rule.owner !== undefined && rule.owner !== owner) return false;
  return rule.terms.every((wide) => terms.some((narrow) => implies(narrow, wide)));
}

function implies(narrow: LabelRequirement, wide: LabelRequirement): boolean {
  if (narrow.key !== wide.key) return false;
  if (wide.operator === "Exists") return needsKey(narrow);
  return narrow.operator === wide.operator && String(narrow.values) === String(wide.values);
}

function needsKey({ operator }: LabelRequirement): boolean {
  return operator === "In" || operator === "Exists";
}
