import { levels, scan } from "./scanner.ts";
import type { Token } from "./scanner.ts";

/** What to add to `src/operator.ts`. */
export interface Wiring {
  readonly imports: readonly { readonly name: string; readonly from: string }[];
  /** A kind for `installs`. */
  readonly installs?: string;
  /** Statements for the end of `setup`, given the name of its first parameter. */
  readonly statements?: (manager: string) => readonly string[];
}

/** Text to insert. */
export interface Edit {
  readonly at: number;
  readonly text: string;
}

/** `source` with the wiring inserted and nothing else changed, or `undefined` if there is no safe place for it. */
export function wire(source: string, { imports, installs, statements }: Wiring): string | undefined {
  const tokens = scan(source);
  const definition = tokens && definitionIn(tokens);
  if (!tokens || !definition) return undefined;
  const edits = [
    ...imports.map((each) => addImport(source, tokens, each)),
    ...(installs ? [addInstall(source, tokens, definition, installs)] : []),
    ...(statements ? [addStatements(source, tokens, definition, statements)] : []),
  ];
  if (!edits.every((edit) => edit !== undefined)) return undefined;
  const newline = source.includes("\r\n") ? "\r\n" : "\n";
  return edits
    .toSorted((a, b) => a.at - b.at)
    .reduceRight(
      (text, edit) => text.slice(0, edit.at) + edit.text.replaceAll("\n", newline) + text.slice(edit.at),
      source,
    );
}

/** The same wiring, in words. */
export function instructions({ imports, installs, statements }: Wiring): string {
  return [
    ...imports.map(({ name, from }) => `  at the top:  import { ${name} } from "${from}";`),
    ...(installs ? [`  in installs: ${installs}`] : []),
    ...(statements?.("manager") ?? []).map((line) => `  in setup:    ${line}`),
  ].join("\n");
}

/** Whether `source` has `name` as anything but a property after a dot. */
export function usesName(source: string, name: string): boolean {
  return [...levels(scan(source) ?? [])].some((list) =>
    list.some(({ text }, at) => text === name && list[at - 1]?.text !== "."),
  );
}

/** The name of a constant that holds `callee(…)`, if the end of `setup` can see it. */
export function constantHolding(source: string, callee: string): string | undefined {
  const tokens = scan(source) ?? [];
  const definition = definitionIn(tokens);
  const body = definition && setupOf(tokens, definition)?.body.children;
  for (const list of [body ?? [], tokens]) {
    const at = list.findIndex(
      ({ text }, i) => text === callee && list[i - 1]?.text === "=" && /^(?:const|let)$/.test(list[i - 3]?.text ?? ""),
    );
    if (at >= 0) return list[at - 2]!.text;
  }
  return undefined;
}

/** The object literal in the one call of `defineOperator`. */
function definitionIn(tokens: readonly Token[]): Token | undefined {
  const calls = [...levels(tokens)].flatMap((list) =>
    list.filter(({ text }, at) => text === "(" && list[at - 1]?.text === "defineOperator"),
  );
  const argument = calls.length === 1 ? calls[0]!.children[0] : undefined;
  return argument?.text === "{" ? argument : undefined;
}

/** What follows a property's key, to the end of the object. */
function property({ children }: Token, key: string): readonly Token[] | undefined {
  const at = children.findIndex(({ text, type }, i) => {
    const before = children[children[i - 1]?.text === "async" ? i - 2 : i - 1];
    return (type === "string" ? text.slice(1, -1) : text) === key && (!before || before.text === ",");
  });
  return at < 0 ? undefined : children.slice(at + 1);
}

/** A property's value or, where that is a name, what the file declares under it. */
function valueOf(tokens: readonly Token[], definition: Token, key: string): readonly Token[] | undefined {
  const after = property(definition, key);
  if (!after) return undefined;
  const ends = (token: Token | undefined): boolean => !token || token.text === ",";
  const value = after[0]?.text === ":" ? after.slice(1) : after;
  const name = ends(after[0]) ? key : value[0]?.type === "word" && ends(value[1]) ? value[0].text : undefined;
  if (name === undefined) return value;
  const at = tokens.findIndex(({ text }, i) => text === name && /^(?:const|function)$/.test(tokens[i - 1]?.text ?? ""));
  if (at < 0) return undefined;
  const declared = tokens.slice(at + 1);
  return tokens[at - 1]!.text === "function"
    ? declared
    : declared.slice(declared.findIndex(({ text }) => text === "=") + 1);
}

function setupOf(tokens: readonly Token[], definition: Token): { manager: string; body: Token } | undefined {
  const value = valueOf(tokens, definition, "setup") ?? [];
  let at = value[0]?.text === "async" ? 1 : 0;
  if (value[at]?.text === "function") at += value[at + 1]?.type === "word" ? 2 : 1;
  else if (value[at]?.type === "word" && value[at + 1]?.text !== "=>") return undefined;
  const first = value[at]?.text === "(" ? value[at]!.children[0] : value[at];
  at++;
  if (value[at]?.text === ":") while (value[at] && !["=>", "{", ","].includes(value[at]!.text)) at++;
  const body = value[value[at]?.text === "=>" ? at + 1 : at];
  return first?.type === "word" && body?.text === "{" ? { manager: first.text, body } : undefined;
}

/** The indentation of the line that holds `at`. */
export function indentAt(source: string, at: number): string {
  return /^[ \t]*/.exec(source.slice(source.lastIndexOf("\n", at - 1) + 1))![0];
}

function sameLine(source: string, from: number, to: number): boolean {
  return !source.slice(from, to).includes("\n");
}

/** Adds an item to the end of a bracketed list, in the list's own style. */
export function append(source: string, list: Token, item: string): Edit {
  const last = list.children.at(-1);
  if (!last) return { at: list.start + 1, text: item };
  if (last.text !== ",") return { at: last.end, text: `, ${item}` };
  if (sameLine(source, last.end, list.end)) return { at: last.end, text: ` ${item},` };
  return { at: endOfLine(source, last.end), text: `\n${indentAt(source, last.start)}${item},` };
}

/** The end of the line, if only a line comment stands between `at` and it; else `at`. */
function endOfLine(source: string, at: number): number {
  return at + (/^[ \t]*(?:\/\/.*)?(?=[\r\n]|$)/.exec(source.slice(at))?.[0].length ?? 0);
}

function addImport(source: string, tokens: readonly Token[], { name, from }: Wiring["imports"][number]): Edit {
  let end: number | undefined;
  for (const [at, { text }] of tokens.entries()) {
    if (text !== "import" || ["(", "."].includes(tokens[at + 1]?.text ?? "")) continue;
    let last = tokens.findIndex(({ type }, i) => i > at && type === "string");
    const names = tokens[at + 1];
    if (tokens[last]?.text.slice(1, -1) === from && names?.text === "{" && names.children.length > 0) {
      const present = names.children.some(({ text }, i) => text === name && names.children[i + 1]?.text !== "as");
      return present ? { at: 0, text: "" } : append(source, names, name);
    }
    if (tokens[last + 1]?.text === "with") last += 2;
    end = tokens[tokens[last + 1]?.text === ";" ? last + 1 : last]?.end;
  }
  const line = `import { ${name} } from "${from}";`;
  return end === undefined
    ? { at: tokens[0]!.start, text: `${line}\n` }
    : { at: endOfLine(source, end), text: `\n${line}` };
}

function addInstall(source: string, tokens: readonly Token[], definition: Token, kind: string): Edit | undefined {
  if (property(definition, "installs")) {
    const [list, next] = valueOf(tokens, definition, "installs") ?? [];
    return list?.text === "[" && next?.text !== "." ? append(source, list, kind) : undefined;
  }
  const [first] = definition.children;
  // A spread may bring a list of its own, which this one would hide or be hidden by.
  if (!first || definition.children.some(({ text }) => text === "...")) return undefined;
  const gap = sameLine(source, definition.start, first.start) ? " " : `\n${indentAt(source, first.start)}`;
  return { at: endOfLine(source, definition.start + 1), text: `${gap}installs: [${kind}],` };
}

function addStatements(
  source: string,
  tokens: readonly Token[],
  definition: Token,
  statements: NonNullable<Wiring["statements"]>,
): Edit | undefined {
  const setup = setupOf(tokens, definition);
  if (!setup) return undefined;
  const { start, end, children } = setup.body;
  // After an early return, the end of the function is not always reached.
  const returns = (list: readonly Token[]): boolean =>
    list.some(({ text, children }, at) => {
      const isBlock =
        text === "{" &&
        list[at - 1]?.text !== "=>" &&
        !list.slice(Math.max(0, at - 3), at).some((each) => each.text === "function");
      return text === "return" || (isBlock && returns(children));
    });
  if (returns(children)) return undefined;

  const outer = indentAt(source, start);
  const [first, last] = [children[0], children.at(-1)];
  const indent =
    first && !sameLine(source, start, first.start)
      ? indentAt(source, first.start)
      : outer + (outer.includes("\t") ? "\t" : "  ");
  const lines = statements(setup.manager)
    .map((line) => `\n${indent}${line}`)
    .join("");
  const at = start + source.slice(start, end - 1).trimEnd().length;
  return { at, text: sameLine(source, last?.end ?? start, end) ? `${lines}\n${outer}` : lines };
}
