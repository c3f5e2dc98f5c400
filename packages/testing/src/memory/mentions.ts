import { parse } from "acorn";
import type { AnyNode } from "acorn";

/** What a function's text says of the variables around it. */
export interface Mentions {
  /** The variables that it uses and does not declare, each with the members that it takes from it. */
  readonly uses: ReadonlyMap<string, ReadonlySet<string>>;
  /** Those whose value may matter to it, also as `name.member`. The others it only records in, as in a spy. */
  readonly reads: ReadonlySet<string>;
  /** Those that it assigns to, and likewise its private fields, with their `#`. */
  readonly assigns: ReadonlySet<string>;
  /** Those that it counts up or down. */
  readonly counts: ReadonlySet<string>;
  readonly declares: ReadonlySet<string>;
  /** Whether it calls a method `connect` or `listen`. */
  readonly connects: boolean;
}

const leniently = {
  ecmaVersion: "latest",
  allowImportExportEverywhere: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
} as const;

/** Reads the text of a function, method or class. A name that it declares anywhere counts as its own everywhere. */
export function mentionsOf(source: string): Mentions {
  const uses = new Map<string, Set<string>>();
  const [assigns, counts, declares] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const [reads, recordedIn] = [new Set<string>(), new Set<AnyNode | undefined>()];
  let connects = false;
  const use = (name: string): Set<string> => uses.get(name) ?? uses.set(name, new Set()).get(name)!;

  /** `into` takes the names of a pattern. */
  function visit(node: AnyNode | null | undefined, into?: Set<string>): void {
    if (node) recordedIn.add(recordOf(node));
    connects ||= ["connect", "listen"].includes(methodOf(node));
    switch (node?.type) {
      case undefined:
      case "MetaProperty":
        return;
      case "Identifier":
        into?.add(node.name);
        if (!recordedIn.has(node)) reads.add(node.name);
        return void use(node.name);
      case "MemberExpression":
        if (node.property.type === "PrivateIdentifier") into?.add(`#${node.property.name}`);
        if (node.computed) visit(node.property);
        else if (node.object.type === "Identifier" && "name" in node.property) {
          use(node.object.name).add(node.property.name);
          if (!recordedIn.has(node.object)) reads.add(`${node.object.name}.${node.property.name}`);
        }
        return visit(node.object);
      case "Property":
      case "MethodDefinition":
      case "PropertyDefinition":
        if (node.computed) visit(node.key);
        return visit(node.value, into);
      case "AssignmentPattern":
        visit(node.left, into);
        return visit(node.right);
      case "AssignmentExpression":
        if (["+=", "-="].includes(node.operator)) visit(node.left, counts);
        visit(node.left, assigns);
        return visit(node.right);
      case "UpdateExpression":
        visit(node.argument, counts);
        return visit(node.argument, assigns);
      default: {
        const isPattern = ["ObjectPattern", "ArrayPattern", "RestElement"].includes(node!.type);
        for (const [key, value] of Object.entries(node!)) {
          const target = ["id", "params", "param"].includes(key) ? declares : isPattern ? into : undefined;
          for (const part of [value as unknown].flat()) if (isNode(part)) visit(part, target);
        }
      }
    }
  }

  visit(parsed(`(${source})`) ?? parsed(`({${source}})`));
  for (const name of declares) for (const names of [uses, assigns, counts]) names.delete(name);
  return { uses, reads, assigns, counts, declares, connects };
}

/** The variable that a statement such as `calls.push(…)` or `seen.runs++` changes, and learns nothing from. */
function recordOf(node: AnyNode): AnyNode | undefined {
  let change: AnyNode | undefined;
  if (node.type === "ExpressionStatement") change = node.expression;
  else if (node.type === "UnaryExpression" && node.operator === "void") change = node.argument;
  else if (node.type === "ArrowFunctionExpression" && node.body.type === "CallExpression") change = node.body;

  let place: AnyNode | undefined;
  if (change?.type === "UpdateExpression") place = change.argument;
  else if (change?.type === "AssignmentExpression" && ["=", "+=", "-="].includes(change.operator)) place = change.left;
  else if (change?.type === "CallExpression" && ["push", "add", "set"].includes(methodOf(change)))
    place = change.callee;
  while (place?.type === "MemberExpression") place = place.object;
  return place;
}

/** The name of the method that a node calls, or else the empty text. */
function methodOf(node: AnyNode | null | undefined): string {
  if (node?.type !== "CallExpression" || node.callee.type !== "MemberExpression") return "";
  const { computed, property } = node.callee;
  return !computed && property.type === "Identifier" ? property.name : "";
}

/** A method is no expression, and a built-in function has no text. */
function parsed(text: string): AnyNode | undefined {
  try {
    return parse(text, leniently);
  } catch {
    return undefined;
  }
}

function isNode(value: unknown): value is AnyNode {
  return typeof (value as { type?: unknown } | null)?.type === "string";
}
