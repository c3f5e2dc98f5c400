import { parse } from "acorn";
import type { AnyNode } from "acorn";

/** What a function's text says of the variables around it. */
export interface Mentions {
  /** The variables that it uses and does not declare, each with the members that it takes from it. */
  readonly uses: ReadonlyMap<string, ReadonlySet<string>>;
  /** Those of them that it assigns to, and likewise its private fields, with their `#`. */
  readonly assigns: ReadonlySet<string>;
  /** Those that it counts up or down. */
  readonly counts: ReadonlySet<string>;
  readonly declares: ReadonlySet<string>;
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
  const use = (name: string): Set<string> => uses.get(name) ?? uses.set(name, new Set()).get(name)!;

  /** `into` takes the names of a pattern. */
  function visit(node: AnyNode | null | undefined, into?: Set<string>): void {
    switch (node?.type) {
      case undefined:
      case "MetaProperty":
        return;
      case "Identifier":
        into?.add(node.name);
        return void use(node.name);
      case "MemberExpression":
        if (node.property.type === "PrivateIdentifier") into?.add(`#${node.property.name}`);
        if (node.computed) visit(node.property);
        else if (node.object.type === "Identifier" && "name" in node.property)
          use(node.object.name).add(node.property.name);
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
  return { uses, assigns, counts, declares };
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
