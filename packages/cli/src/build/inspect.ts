// Finds what a module needs that a bundler cannot see, and rewrites the module to find it in the bundle.
import { isBuiltin } from "node:module";
import { dirname, isAbsolute } from "node:path";
import type { AnyNode, CallExpression, ImportExpression } from "acorn";
import { usesOf } from "./paths.ts";
import type { PathUse } from "./paths.ts";
import { importerOf, matchesOf } from "./patterns.ts";
import { nameOf, Syntax } from "./syntax.ts";
import type { Text } from "./syntax.ts";

/** Text that any module with a need has, unless it only reads from the working directory. */
export const mayHaveNeeds =
  /import\.meta|__(dir|file)name|\beval\b|\bmodule\.(require|filename|paths?|parent)\b|[=:?(,|&]\s*require\b(?!\s*\()|\brequire\.resolve|\b(require|import)\s*\((?!\s*["'][^"']*["']\s*\))/;

/** Text that shows a module to be in strict mode. */
export const isStrict = /^(["']use strict["']|(import|export)\s*[\s{*])/m;

/** What a module needs at run time, beside its imports. */
export type Need = { readonly node: AnyNode } & (
  | ({ readonly type: "path" } & PathUse)
  /** The path of a package's file, from `require.resolve` or `import.meta.resolve`. */
  | { readonly type: "package"; readonly specifier: string }
  /** A module whose name is computed. */
  | { readonly type: "module" }
  /** To run outside strict mode, which all of a bundle is in. */
  | { readonly type: "sloppy" }
);

/** An `import` or `export … from` of code other than Node's own. */
export interface StaticImport {
  readonly specifier: string;
  /** It is there only for the effect, as in `import "dotenv/config"`. */
  readonly isBare: boolean;
  readonly node: AnyNode;
}

/** A module, as the build sees it. */
export interface Inspection {
  readonly needs: readonly Need[];
  /** What runs before it, in order. */
  imports(): StaticImport[];
  /** The uses of strings that could be paths from the working directory. */
  relativePaths(): PathUse[];
  /** Its strings, but for those that name what it imports. */
  strings(): string[];
  /** Its code, in which `location` is an expression that stands in for `import.meta`. Lines keep their numbers. */
  rewrite(location: string, isEntry: boolean): string;
}

/** Inspects the JavaScript of `file`. */
export function inspect(code: string, file: string): Inspection {
  const syntax = new Syntax(code);
  const needs: Need[] = [];
  const edits = new Map<Pick<AnyNode, "start" | "end">, (location: string, isEntry: boolean) => string>();
  /** Functions that are declared after the last line. */
  const additions: string[] = [];
  const callOf = (node: AnyNode): CallExpression | undefined => {
    const parent = syntax.parentOf(node);
    return parent.type === "CallExpression" && parent.callee === node ? parent : undefined;
  };

  function follow(node: AnyNode, path: Text): void {
    for (const use of usesOf(syntax, node, path)) {
      if (use.purpose === "require" && use.text === file) madeRequire(use.node);
      else needs.push(use.purpose === "require" ? { type: "module", node } : { type: "path", ...use });
    }
  }

  /** The result of `createRequire`. Its calls become calls of `require`, which esbuild follows. */
  function madeRequire(node: AnyNode): void {
    const parent = syntax.parentOf(node);
    if (parent.type !== "VariableDeclarator" || parent.id.type !== "Identifier") return usedRequire(node);
    if (syntax.parentOf(syntax.parentOf(parent)).type === "ExportNamedDeclaration")
      needs.push({ type: "module", node });
    const name = `${parent.id.name}$unbundled`;
    for (const use of [parent.id, ...syntax.referencesTo(parent.id)]) {
      if (parent.id.name === "require") edits.set(use, () => name);
      if (use !== parent.id) usedRequire(use);
    }
  }

  function usedRequire(node: AnyNode): void {
    const parent = syntax.parentOf(node);
    const call = callOf(node);
    if (call) {
      edits.set(node, () => "require");
      loaded(call.arguments[0], call);
    } else if (parent.type === "MemberExpression" && nameOf(parent) === "resolve") {
      edits.set(node, (location) => `${location}.require`);
      resolved(parent);
    } else if (parent.type !== "UnaryExpression" && !/^(cache|main|extensions)$/.test(nameOf(parent))) {
      needs.push({ type: "module", node });
    }
  }

  /** esbuild bundles a literal name, a choice of them, and every file that a relative pattern matches. */
  function loaded(name: AnyNode | undefined, node: AnyNode): void {
    if (name?.type === "ConditionalExpression")
      return [name.consequent, name.alternate].forEach((n) => loaded(n, node));
    let first: AnyNode | undefined = name;
    while (first?.type === "BinaryExpression") first = first.left;
    const text =
      first?.type === "TemplateLiteral" ? first.quasis[0]!.value.raw : first?.type === "Literal" && first.value;
    const isWhole = first === name && !(first?.type === "TemplateLiteral" && first.expressions.length > 0);
    if (typeof text !== "string" || !(isWhole || /^\.\.?\//.test(text))) needs.push({ type: "module", node });
  }

  function imported(node: ImportExpression): void {
    loaded(node.source, node);
    // With attributes it loads JSON, which esbuild gives as Node does.
    if (node.options) return;
    const choicesOf = (name: AnyNode): AnyNode[] =>
      name.type === "ConditionalExpression" ? [name.consequent, name.alternate].flatMap(choicesOf) : [name];
    const choices = choicesOf(node.source);
    const matches = choices.flatMap((name) => matchesOf(name, file));
    if (matches.length === 0) return;
    const whole = choices.map((name) => syntax.textOf([name])).flatMap(({ text, open }) => (open ? [] : [text]));
    const name = `k$im${additions.length}`;
    additions.push(importerOf(name, [...new Set([...matches, ...whole])]));
    edits.set({ start: node.start, end: node.start + "import".length }, () => name);
  }

  function resolved(callee: AnyNode): void {
    const call = callOf(callee);
    const name = call?.arguments.length === 1 ? syntax.textOf(call.arguments) : { text: "", open: true };
    if (!call || name.open) needs.push({ type: "module", node: callee });
    else if (name.text.startsWith(".")) follow(call, { text: `${dirname(file)}/${name.text}`, open: false });
    else if (!isBuiltin(name.text)) needs.push({ type: "package", specifier: name.text, node: call });
  }

  function usedMeta(node: AnyNode): void {
    const parent = syntax.parentOf(node);
    const name = parent.type === "MemberExpression" ? nameOf(parent) : "";
    if (name === "main") return void edits.set(parent, (_location, isEntry) => String(isEntry));
    edits.set(node, (location) => location);
    if (name === "url" || name === "filename") follow(parent, { text: file, open: false });
    else if (name === "dirname") follow(parent, { text: dirname(file), open: false });
    else if (name === "resolve") resolved(parent);
    else if (!name) needs.push({ type: "path", text: dirname(file), open: false, purpose: "unknown", node });
  }

  /** Whether code in a string, for `eval`, `Function` or a worker, loads more than Node's own modules. */
  function evaluatesImports(call: AnyNode): boolean {
    if (call.type !== "CallExpression" && call.type !== "NewExpression") return false;
    if (!/^(eval|Function|Worker)$/.test(nameOf(call.callee))) return false;
    const written = code.slice(call.start, call.end);
    if (nameOf(call.callee) !== "Worker") return /quire|\bimport\s*\(/.test(written);
    if (!/\beval\b/.test(written)) return false;
    const script = written + syntax.textOf(call.arguments.slice(0, 1)).text;
    return [...script.matchAll(/\b(?:require|import|from)\s*\(?\s*\\?["']([^"'\\]+)/g)].some(
      ([, id]) => !isBuiltin(id!),
    );
  }

  for (const node of syntax.nodes) {
    if (node.type === "MetaProperty" && node.meta.name === "import") usedMeta(node);
    else if (node.type === "ImportExpression") imported(node);
    else if (evaluatesImports(node)) needs.push({ type: "module", node });
    else if (node.type === "MemberExpression" && node.object.type === "Identifier" && node.object.name === "module") {
      const isNodes = /^(require|filename|paths?|parent)$/.test(nameOf(node)) && !syntax.declarationOf(node.object);
      if (isNodes && /\bexports\b/.test(code)) needs.push({ type: "module", node });
    } else if (node.type === "Identifier" && /^(require|__dirname|__filename)$/.test(node.name)) {
      if (!syntax.isReference(node) || syntax.declarationOf(node) || isImported(syntax, node.name)) continue;
      if (node.name === "require") usedRequire(node);
      else {
        const parent = syntax.parentOf(node);
        const key = parent.type === "Property" && parent.shorthand ? `${node.name}: ` : "";
        edits.set(node, (location) => `${key}${location}.${node.name.slice(2)}`);
        follow(node, { text: node.name === "__dirname" ? dirname(file) : file, open: false });
      }
    }
  }

  const sloppy = /\.c?js$/.test(file) && !isStrict.test(code) && syntax.nodes.find((n) => failsIfStrict(syntax, n));
  if (sloppy) needs.push({ type: "sloppy", node: sloppy });

  const texts = (): AnyNode[] =>
    syntax.nodes.filter((node) => {
      const parent = syntax.parentOf(node);
      if ("source" in parent || (parent.type === "CallExpression" && edits.has(parent.callee))) return false;
      return node.type === "TemplateLiteral" || (node.type === "Literal" && typeof node.value === "string");
    });
  return {
    needs,
    imports: () =>
      syntax.nodes.flatMap((node) => {
        if (!("attributes" in node) || !node.source || node.attributes.length > 0) return [];
        const specifier = String(node.source.value);
        const isBare = node.type === "ImportDeclaration" && /^import\s*["']/.test(code.slice(node.start, node.end));
        return isBuiltin(specifier) ? [] : [{ specifier, isBare, node }];
      }),
    strings: () => texts().map((node) => syntax.textOf([node]).text),
    relativePaths: () => [
      ...texts().flatMap((node) => {
        const path = syntax.textOf([node]);
        const parent = syntax.parentOf(node);
        const hasBase = parent.type === "NewExpression" && nameOf(parent.callee) === "URL";
        return path.text && !isAbsolute(path.text) && !hasBase ? usesOf(syntax, node, path) : [];
      }),
      ...syntax.nodes
        .filter((node) => node.type === "CallExpression" && nameOf(node.callee) === "cwd")
        .flatMap((node) => usesOf(syntax, node, { text: ".", open: false })),
    ],
    rewrite(location, isEntry) {
      let [result, at] = ["", 0];
      for (const [{ start, end }, edit] of [...edits].toSorted(([a], [b]) => a.start - b.start || b.end - a.end)) {
        if (start < at) continue;
        const lines = code.slice(start, end).replace(/[^\n]/g, "");
        result += code.slice(at, start) + edit(location, isEntry).padEnd(end - start) + lines;
        at = end;
      }
      return [result + code.slice(at), ...additions].join("\n");
    },
  };
}

/** Whether a node is `arguments.callee` or the global `this`, or assigns a variable whose name the file declares nowhere. */
function failsIfStrict(syntax: Syntax, node: AnyNode): boolean {
  if (node.type === "ThisExpression") return isGlobalThis(syntax, node);
  if (node.type === "MemberExpression") return nameOf(node) === "callee" && nameOf(node.object) === "arguments";
  if (node.type !== "AssignmentExpression" && node.type !== "ForInStatement" && node.type !== "ForOfStatement")
    return false;
  const { left } = node;
  if (left.type !== "Identifier" || /^(exports|module|require)$/.test(left.name) || left.name in globalThis)
    return false;
  return !syntax.named(left.name).some((each) => {
    const parent = syntax.parentOf(each);
    if (parent.type === "Property") return syntax.parentOf(parent).type === "ObjectPattern";
    return !syntax.isReference(each)
      ? parent.type === "VariableDeclarator"
      : /Function|Class|Pattern|Rest|Catch/.test(parent.type);
  });
}

/** Whether a `this` belongs to a sloppy function that the file calls without a receiver. */
function isGlobalThis(syntax: Syntax, node: AnyNode): boolean {
  // To hand it on, as in `f.apply(this, args)`, is a habit of wrappers that care nothing for it.
  const taker = syntax.parentOf(node);
  if (
    taker.type === "CallExpression" &&
    taker.arguments[0] === node &&
    /^(call|apply|bind)$/.test(nameOf(taker.callee))
  )
    return false;
  const above: AnyNode[] = [];
  for (let each = node; each.type !== "Program"; each = syntax.parentOf(each)) above.push(syntax.parentOf(each));
  const owner = above.find((each) => each.type === "FunctionExpression" || each.type === "FunctionDeclaration");
  const isStrictScope = (each: AnyNode): boolean =>
    each.type === "ClassBody" ||
    ((each.type === "BlockStatement" || each.type === "Program") &&
      each.body.some((statement) => "directive" in statement && statement.directive === "use strict"));
  if (!owner || above.some(isStrictScope)) return false;

  // The names that it goes by: its own, a variable's, or that of a parameter of a wrapper, as in UMD.
  const parent = syntax.parentOf(owner);
  const wrapper = parent.type === "CallExpression" && "params" in parent.callee ? parent.callee : undefined;
  const parameter =
    parent.type === "CallExpression" ? wrapper?.params[parent.arguments.indexOf(owner as never)] : undefined;
  const within = ({ start, end }: AnyNode, each: AnyNode): boolean => start <= each.start && each.end <= end;
  const declared = owner.type === "FunctionDeclaration" ? owner.id : parent.type === "VariableDeclarator" && parent.id;
  const uses = [
    owner,
    ...(declared && declared.type === "Identifier" ? syntax.referencesTo(declared) : []),
    ...(parameter?.type === "Identifier" ? syntax.named(parameter.name).filter((each) => within(wrapper!, each)) : []),
  ];
  const isCalledAlone = (use: AnyNode): boolean => {
    const user = syntax.parentOf(use);
    if (user.type === "CallExpression") return user.callee === use;
    const call = syntax.parentOf(user);
    if (!/^(call|apply|bind)$/.test(nameOf(user)) || call.type !== "CallExpression" || call.callee !== user)
      return false;
    const [receiver] = call.arguments;
    if (!receiver || nameOf(receiver) === "undefined") return true;
    return receiver.type === "Literal"
      ? receiver.raw === "null"
      : receiver.type === "UnaryExpression" && receiver.operator === "void";
  };
  // A constructor that may be called without `new` asks first what `this` is.
  const isGuard = (each: AnyNode): boolean =>
    each.type === "BinaryExpression" &&
    each.operator === "instanceof" &&
    each.left.type === "ThisExpression" &&
    within(owner, each);
  return uses.some(isCalledAlone) && !syntax.nodes.some(isGuard);
}

function isImported(syntax: Syntax, name: string): boolean {
  return syntax.named(name).some((node) => syntax.parentOf(node).type === "ImportSpecifier");
}
