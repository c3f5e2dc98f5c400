// Which objects of a scope are kept whole. The store has only the names and versions of the rest, but for a few spares.
//
// - A rule comes from a declaration's `keeps`, and goes with it, or from a list that was read, and stays.
// - A rule judges by metadata alone, so that a large object that nobody wants need not be parsed.
// - Memory answers a query only under a rule that is `loaded`.
import type { Keeps, Kind, LabelRequirement, ObjectMeta } from "@keelson/api";
import { matchesMetadata } from "../scope/query.ts";

/**
 * Each rule costs a list, and a test for each event. So after this many in one namespace a new rule asks only for its
 * labels' keys, and after half as many again for the whole namespace.
 */
const maxExactRules = 16;
/** Beyond this many namespaces, a new rule holds in all of them. */
const maxNamespaces = 1024;

/** Which objects a list asks for, as far as their metadata can say. */
export interface Selection {
  readonly namespace?: string | undefined;
  readonly terms: readonly LabelRequirement[];
  /** The uid in one of the owner references. */
  readonly owner?: string | undefined;
}

const everything: Selection = { terms: [] };

/** Objects that a store keeps whole. All of its parts must hold. */
export interface Rule extends Selection {
  readonly annotation?: string;
  readonly ownerKind?: Kind;
  /** Whether the store has every object that it selects, and not only those that changed since it was made. */
  loaded: boolean;
  /** Set while they are being fetched. */
  loading?: Promise<void> | undefined;
}

/** Whether an object of this kind is known to have this uid. */
export type IsOwner = (kind: Kind, uid: string) => boolean;

/** The rules of one scope. */
export class Retention {
  readonly #declared = new Map<string, { readonly rule: Rule; users: number }>();
  /** By namespace, or under "" for all. A reconcile may depend on any of them, so they stay. */
  readonly #listed = new Map<string, Rule[]>();
  #forNextList: readonly Rule[] = [];

  /** Whether some rule wants every object. */
  get wantsAll(): boolean {
    return Boolean(this.declaredForAll ?? this.#listed.get("")?.some((rule) => subsumes(rule, everything)));
  }

  /** The rule of the declarations that keep every object, if there are any. */
  get declaredForAll(): Rule | undefined {
    return this.#declared.get(idOf(everything))?.rule;
  }

  /** Whether someone relies on a rule that only a new list of the scope will load. */
  get needsList(): boolean {
    return this.#forNextList.some(({ loaded }) => !loaded) || this.#declared.values().some(({ rule }) => !rule.loaded);
  }

  /** Has the next list load a rule. */
  loadWithNextList(rule: Rule): void {
    this.#forNextList = [...this.#forNextList.filter((each) => !each.loaded && each !== rule), rule];
  }

  rules(): Rule[] {
    return [...this.#declared.values().map(({ rule }) => rule), ...[...this.#listed.values()].flat()];
  }

  /** Adds the rules of a declaration, until they are released. */
  declare(keeps: Keeps | undefined, loaded: boolean): Rule[] {
    const { label, annotation, ownerKind } = keeps ?? {};
    const parts: Omit<Rule, "loaded">[] = keeps ? [] : [everything];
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
  ensureRule(selection: Selection, isOwner: IsOwner, coarse: boolean): Rule {
    const { owner } = selection;
    for (const { rule } of this.#declared.values()) {
      if (rule.annotation) continue;
      if (rule.ownerKind ? owner !== undefined && isOwner(rule.ownerKind, owner) : subsumes(rule, selection))
        return rule;
    }
    const match = (rule: Rule): boolean => subsumes(rule, selection);
    const known = this.#listed.get(selection.namespace ?? "")?.find(match) ?? this.#listed.get("")?.find(match);
    return known ?? this.#addListed(coarse ? { namespace: selection.namespace, terms: [] } : selection);
  }

  #addListed(selection: Selection): Rule {
    const room = this.#listed.size < maxNamespaces || this.#listed.has(selection.namespace ?? "");
    const namespace = room ? selection.namespace : undefined;
    const rules = this.#listed.get(namespace ?? "") ?? [];
    const keys = selection.terms.filter(needsKey).map(({ key }) => ({ key, operator: "Exists" }));
    const wider = rules.length < maxExactRules ? selection : { terms: rules.length < maxExactRules * 1.5 ? keys : [] };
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

/** Whether a rule of this namespace, or of all, selects whatever a selection does. */
function subsumes(rule: Rule, { terms, owner }: Selection): boolean {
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
