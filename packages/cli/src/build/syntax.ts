import { parse } from "acorn";
import type { AnyNode, Identifier, VariableDeclarator } from "acorn";

/** The beginning of a string that is known without running the code. `open` says that more follows. */
export interface Text {
  readonly text: string;
  readonly open: boolean;
}

/** A JavaScript file's syntax tree, which can be climbed as well as descended. */
export class Syntax {
  /** Every node, parents first. */
  readonly nodes: AnyNode[] = [];
  readonly #parents = new Map<AnyNode, AnyNode>();
  readonly #identifiers: ReadonlyMap<string, readonly Identifier[]>;

  constructor(code: string) {
    const read = (sourceType: "module" | "commonjs"): AnyNode => parse(code, { ecmaVersion: "latest", sourceType });
    try {
      this.nodes.push(read("module"));
    } catch {
      this.nodes.push(read("commonjs"));
    }
    const visit = (child: unknown, parent: AnyNode): void => {
      if (Array.isArray(child)) for (const each of child) visit(each, parent);
      else if (typeof (child as AnyNode | null)?.type === "string" && !this.#parents.has(child as AnyNode)) {
        this.#parents.set(child as AnyNode, parent);
        this.nodes.push(child as AnyNode);
      }
    };
    for (const node of this.nodes) visit(Object.values(node), node);
    const identifiers = this.nodes.filter((node) => node.type === "Identifier");
    this.#identifiers = Map.groupBy(identifiers, ({ name }) => name);
  }

  /** The root is its own parent. */
  parentOf(node: AnyNode): AnyNode {
    return this.#parents.get(node) ?? node;
  }

  /** Whether an identifier stands for a variable's value, rather than naming a property or declaring something. */
  isReference(node: Identifier): boolean {
    const parent = this.parentOf(node);
    if (parent.type === "MemberExpression") return parent.object === node || parent.computed;
    if (parent.type === "VariableDeclarator") return parent.id !== node;
    if (parent.type === "ExportSpecifier") return parent.local === node;
    if ("key" in parent && parent.key === node) return "computed" in parent && parent.computed;
    return !parent.type.startsWith("Import") || parent.type === "ImportExpression";
  }

  /** The uses of the variable that `declared` declares. A variable of the same name within its scope counts too. */
  referencesTo(declared: Identifier): Identifier[] {
    const { start, end } = this.#scopeOf(declared);
    return this.named(declared.name).filter((node) => node.start >= start && node.end <= end && this.isReference(node));
  }

  /** What the innermost `const`, `let` or `var` of this name declares. */
  declarationOf(use: Identifier): VariableDeclarator | undefined {
    const declared = this.named(use.name).findLast((node) => {
      const parent = this.parentOf(node);
      if (parent.type !== "VariableDeclarator" || parent.id !== node) return false;
      const { start, end } = this.#scopeOf(node);
      return start <= use.start && use.end <= end;
    });
    return declared && (this.parentOf(declared) as VariableDeclarator);
  }

  /** The identifiers with this name, outermost first. */
  named(name: string): readonly Identifier[] {
    return this.#identifiers.get(name) ?? [];
  }

  /** As much as is known of the string that the expressions give when they are put together. */
  textOf(parts: readonly (AnyNode | string)[], depth = 0): Text {
    let text = "";
    for (const part of parts) {
      const next = typeof part === "string" ? { text: part, open: false } : this.#textOf(part, depth);
      text += next.text;
      if (next.open) return { text, open: true };
    }
    return { text, open: false };
  }

  #textOf(node: AnyNode, depth: number): Text {
    if (node.type === "Literal" && typeof node.value === "string") return { text: node.value, open: false };
    if (node.type === "TemplateLiteral") return this.textOf(partsOf(node), depth);
    if (node.type === "BinaryExpression" && node.operator === "+") return this.textOf([node.left, node.right], depth);
    const declarator = node.type === "Identifier" && depth < 8 ? this.declarationOf(node) : undefined;
    const declaration = declarator && this.parentOf(declarator);
    if (declarator?.init && declaration?.type === "VariableDeclaration" && declaration.kind === "const") {
      return this.#textOf(declarator.init, depth + 1);
    }
    return { text: "", open: true };
  }

  #scopeOf(declared: Identifier): AnyNode {
    const declaration = this.parentOf(this.parentOf(declared));
    const isVar = declaration.type === "VariableDeclaration" && declaration.kind === "var";
    let node = declaration;
    while (!(isVar ? /Program|Function/ : /Program|Block|For|SwitchStatement/).test(node.type))
      node = this.parentOf(node);
    return node;
  }
}

/** A template's texts and expressions, in order. */
export function partsOf(template: Extract<AnyNode, { type: "TemplateLiteral" }>): (AnyNode | string)[] {
  return template.quasis.flatMap(({ value }, index) => [
    value.cooked ?? "",
    ...template.expressions.slice(index, index + 1),
  ]);
}

/** The last name in `name`, `object.name` or `(0, object.name)`. */
export function nameOf(node: AnyNode): string {
  if (node.type === "Identifier") return node.name;
  if (node.type === "SequenceExpression") return nameOf(node.expressions.at(-1)!);
  return node.type === "MemberExpression" && !node.computed ? nameOf(node.property) : "";
}
