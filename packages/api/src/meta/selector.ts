import { isLabelKey, isLabelValue } from "./names.ts";

/** One term of a label selector. */
export interface LabelRequirement {
  /** The label that is tested. */
  readonly key: string;
  /** `In`, `NotIn`, `Exists` or `DoesNotExist`. */
  readonly operator: string;
  /** The values for `In` and `NotIn`. */
  readonly values?: readonly string[];
}

/** A label selector as objects hold it. */
export interface LabelSelector {
  /** Labels that must have exactly these values. */
  readonly matchLabels?: Readonly<Record<string, string>>;
  /** Further terms, all of which must hold. */
  readonly matchExpressions?: readonly LabelRequirement[];
}

/** A label selector, as text (`app=web,tier in (a,b)`) or as objects hold it. */
export type Selector = string | LabelSelector;

const longestText = 65_536;

/**
 * A selector's terms, sorted and without repeats. A selector with no terms matches everything. Throws on a selector
 * that the server would refuse. A selector that is text can also give the operators `Gt` and `Lt`, as in `size>3`.
 */
export function parseSelector(selector: Selector): LabelRequirement[] {
  const terms = typeof selector === "string" ? termsOfText(selector) : termsOfObject(selector);
  const byText = new Map(terms.map(validateTerm).map((term) => [`${term.key} ${formatTerm(term)}`, term]));
  return [...byText.keys()].sort().map((text) => byText.get(text)!);
}

/** The field selector for one name. */
export function nameSelector(name: string): string {
  return `metadata.name=${name.replaceAll(/[\\,=]/g, "\\$&")}`;
}

/** A selector as text. Selectors with the same terms give the same text. */
export function formatSelector(selector: Selector): string {
  return parseSelector(selector).map(formatTerm).join(",");
}

/**
 * Whether labels satisfy a selector. As in Kubernetes, an absent selector matches nothing, and an empty one everything.
 * To test many objects, pass what `parseSelector` gave.
 *
 * @example
 * ```ts
 * matchesSelector("app=web,tier in (a,b)", { app: "web", tier: "a" }); // true
 * matchesSelector(deployment.spec.selector, pod.metadata.labels);
 * ```
 */
export function matchesSelector(
  selector: Selector | readonly LabelRequirement[] | null | undefined,
  labels: Readonly<Record<string, string>> | null | undefined,
): boolean {
  if (selector === undefined || selector === null) return false;
  const terms: readonly LabelRequirement[] = Array.isArray(selector) ? selector : parseSelector(selector as Selector);
  return terms.every((term) =>
    matchesTerm(term, labels && Object.hasOwn(labels, term.key) ? labels[term.key] : undefined),
  );
}

function matchesTerm({ key, operator, values = [] }: LabelRequirement, value: string | undefined): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
      return isInteger(value) && BigInt(value) > BigInt(values[0]!);
    case "Lt":
      return isInteger(value) && BigInt(value) < BigInt(values[0]!);
    default:
      throw unknownOperator(key, operator);
  }
}

function formatTerm({ key, operator, values = [] }: LabelRequirement): string {
  if (operator === "Exists") return key;
  if (operator === "DoesNotExist") return `!${key}`;
  if (values.length > 1) return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  return `${key}${{ In: "=", NotIn: "!=", Gt: ">", Lt: "<" }[operator]}${values[0]}`;
}

function termsOfObject(selector: LabelSelector): LabelRequirement[] {
  // A bare map of labels, read as a selector without terms, would match everything.
  const unknown = Object.keys(selector).find((field) => field !== "matchLabels" && field !== "matchExpressions");
  if (unknown !== undefined) throw invalid(`it has the field ${quote(unknown)}. Put labels under matchLabels`);
  const expressions = selector.matchExpressions ?? [];
  for (const { key, operator } of expressions) {
    if (!["In", "NotIn", "Exists", "DoesNotExist"].includes(operator)) throw unknownOperator(key, operator);
  }
  const labels = Object.entries(selector.matchLabels ?? {});
  return [...labels.map(([key, value]) => ({ key, operator: "In", values: [value] })), ...expressions];
}

function termsOfText(text: string): LabelRequirement[] {
  if (text.length > longestText) throw invalid(`it is longer than ${longestText} characters`);
  const tokens: string[] = text.match(/!=|==|[!=<>(),]|[^ \t\r\n!=<>(),]+/g) ?? [];
  let at = 0;
  const take = (token: string): boolean => tokens[at] === token && ++at > 0;
  const word = (): string => (/^[^!=<>(),]/.test(tokens[at] ?? "") ? tokens[at++]! : "");
  const expected = (what: string): Error =>
    invalid(`expected ${what} but found ${at < tokens.length ? quote(tokens[at]) : "the end"} in ${quote(text)}`);
  const list = (): string[] => {
    if (!take("(")) throw expected('"("');
    const values = [word()];
    while (take(",")) values.push(word());
    if (!take(")")) throw expected('"," or ")"');
    return values;
  };
  const term = (): LabelRequirement => {
    const absent = take("!");
    const key = word();
    if (!key) throw expected("a label's key");
    if (absent) return { key, operator: "DoesNotExist" };
    if (take("=") || take("==")) return { key, operator: "In", values: [word()] };
    if (take("!=")) return { key, operator: "NotIn", values: [word()] };
    if (take(">")) return { key, operator: "Gt", values: [word()] };
    if (take("<")) return { key, operator: "Lt", values: [word()] };
    if (take("in")) return { key, operator: "In", values: list() };
    if (take("notin")) return { key, operator: "NotIn", values: list() };
    return { key, operator: "Exists" };
  };
  if (tokens.length === 0) return [];
  const terms = [term()];
  while (take(",")) terms.push(term());
  if (at < tokens.length) throw expected('"," or an operator (=, !=, in, notin)');
  return terms;
}

function validateTerm({ key, operator, values: given }: LabelRequirement): LabelRequirement {
  const values = given ?? [];
  const syntax = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
  if (typeof key !== "string" || !isLabelKey(key)) {
    throw invalid(`${quote(key)} is not a label's key, which is an optional "domain/" and ${syntax}`);
  }
  if (operator === "Exists" || operator === "DoesNotExist") {
    if (values.length > 0) throw invalid(`${operator} on ${quote(key)} takes no values`);
    return { key, operator };
  }
  if (values.length === 0) throw invalid(`${operator} on ${quote(key)} needs at least one value`);
  for (const value of values) {
    if (typeof value !== "string" || !isLabelValue(value)) {
      throw invalid(`${quote(value)} is not a label's value, which is a string of ${syntax}`);
    }
    if ((operator === "Gt" || operator === "Lt") && !isInteger(value)) {
      throw invalid(`${quote(key)} can be compared only with an integer`);
    }
  }
  return { key, operator, values: [...new Set(values)].sort() };
}

function isInteger(text: string | undefined): text is string {
  return text !== undefined && /^[+-]?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);
}

function quote(value: unknown): string {
  return typeof value === "string"
    ? JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value)
    : String(value);
}

function unknownOperator(key: string, operator: string): Error {
  return invalid(`${quote(operator)} on ${quote(key)} is not an operator. Use In, NotIn, Exists or DoesNotExist`);
}

function invalid(why: string): Error {
  return new RangeError(`Invalid label selector: ${why}.`);
}
