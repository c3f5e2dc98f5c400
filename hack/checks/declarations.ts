import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseAst } from "vitest/node";

/** A declaration or a member, with its overloads and namesakes. */
export interface Documented {
  readonly name: string;
  /** One for each overload. That of an interface or class ends before its members. */
  readonly signatures: string[];
  /** The text of each doc comment. */
  readonly comments: string[];
  readonly members: Documented[];
}

/** One named declaration of a `.d.ts` file. */
export interface Declaration extends Documented {
  readonly file: string;
  /** All of it, without comments. */
  text: string;
}

/** What this file needs of a node of the syntax tree. */
interface Node {
  readonly type: string;
  readonly start: number;
  readonly end: number;
  readonly key?: Node;
  readonly accessibility?: string | null;
  readonly body?: Node & { readonly body?: Node[] };
  readonly members?: Node[];
  readonly declarations?: { readonly id: Node }[];
  readonly typeAnnotation?: Node | null;
}

interface Pointer {
  readonly file: string;
  readonly name: string;
}

interface Module {
  readonly own: Map<string, Declaration>;
  readonly imports: Map<string, Pointer>;
  readonly exports: Map<string, Pointer>;
  readonly stars: string[];
}

/** Follows names through the imports and re-exports of compiled declaration files. */
export class DeclarationGraph {
  readonly #modules = new Map<string, Module>();

  /** Every export of a file. One that comes from another package has no declaration here. */
  exportsOf(file: string): Map<string, Declaration | undefined> {
    const { exports, stars } = this.#module(file);
    const own = [...exports].map(([name, to]) => {
      const found = to.file === file ? this.#local(to) : this.#exported(to);
      return [name, found] as const;
    });
    return new Map([...stars.flatMap((star) => [...this.exportsOf(star)]), ...own]);
  }

  /** The declarations that one mentions. */
  mentionedBy({ file, text }: Declaration): Declaration[] {
    const inline = Array.from(text.matchAll(/import\("((?:\.|@keelson)[^"]+)"\)\.(\w+)/g), ([, path, name]) =>
      this.#exported({ file: locate(file, path!), name: name! }),
    );
    const named = Array.from(text.matchAll(/\b[A-Z]\w*|(?<=typeof )\w+/g), ([name]) => this.find(file, name));
    return [...inline, ...named].filter((each) => each !== undefined);
  }

  /** What a name means in a file. */
  find(file: string, name: string): Declaration | undefined {
    return this.#local({ file, name });
  }

  #exported({ file, name }: Pointer): Declaration | undefined {
    return file.endsWith(".d.ts") ? this.exportsOf(file).get(name) : undefined;
  }

  #local({ file, name }: Pointer): Declaration | undefined {
    const { own, imports } = this.#module(file);
    const imported = imports.get(name);
    return own.get(name) ?? (imported && this.#exported(imported));
  }

  #module(file: string): Module {
    const module = this.#modules.get(file) ?? read(file);
    this.#modules.set(file, module);
    return module;
  }
}

function locate(from: string, specifier: string): string {
  const [scope, name, entry = "index"] = specifier.split("/");
  if (scope === "@keelson") return from.replace(/(?<root>.*)\/\w+\/src\/.*/, `$<root>/${name}/src/${entry}.d.ts`);
  return specifier.startsWith(".") ? join(dirname(from), specifier.replace(/\.[jt]s$/, ".d.ts")) : specifier;
}

function read(file: string): Module {
  const source = readFileSync(file, "utf8");
  const module: Module = { own: new Map(), imports: new Map(), exports: new Map(), stars: [] };
  const nameOf = (node: object): string => (node as { name: string }).name;
  let previousEnd = 0;
  for (const node of parseAst(source, { lang: "dts" }, file).body) {
    const comments = commentIn(source.slice(previousEnd, node.start));
    previousEnd = node.end;
    const from = "source" in node && node.source ? locate(file, node.source.value) : file;
    if (node.type === "ExportAllDeclaration") module.stars.push(from);
    for (const each of "specifiers" in node ? node.specifiers : []) {
      if (each.type === "ImportSpecifier")
        module.imports.set(each.local.name, { file: from, name: nameOf(each.imported) });
      if (each.type === "ExportSpecifier")
        module.exports.set(nameOf(each.exported), { file: from, name: nameOf(each.local) });
    }
    const declared = node.type === "ExportNamedDeclaration" ? node.declaration : node;
    const id =
      declared && ("declarations" in declared ? declared.declarations[0]?.id : "id" in declared && declared.id);
    if (!id) continue;
    const name = nameOf(id);
    const declaration = module.own.get(name) ?? { file, name, text: "", signatures: [], comments: [], members: [] };
    module.own.set(name, declaration);
    declaration.text += withoutComments(source.slice(declared.start, declared.end));
    declaration.comments.push(...comments);
    describe(declaration, declared as unknown as Node, source);
    if (declared !== node) module.exports.set(name, { file, name });
  }
  return module;
}

/** Adds a node's signature and members to those of its namesakes. */
function describe({ signatures, members }: Documented, node: Node, source: string): void {
  const type = (node.declarations?.[0]?.id ?? node).typeAnnotation?.typeAnnotation;
  const block = node.body ?? (type?.type === "TSTypeLiteral" ? type : undefined);
  const head = source.slice(node.start, block?.start ?? node.end).replace(/^declare /, "");
  signatures.push(block && !node.body ? `${head}{ … }` : head.trimEnd());
  let previousEnd = block?.start ?? 0;
  for (const each of (node.body ? node.body.body : block?.members) ?? []) {
    const comments = commentIn(source.slice(previousEnd, each.start));
    previousEnd = each.end;
    const name = each.key ? source.slice(each.key.start, each.key.end) : "";
    // A name that starts with ~ carries only a type.
    if (/^(#|"~)/.test(name) || (each.accessibility ?? "public") !== "public") continue;
    if (!members.some((member) => member.name === name))
      members.push({ name, signatures: [], comments: [], members: [] });
    const member = members.find((member) => member.name === name)!;
    member.comments.push(...comments);
    describe(member, each, source);
  }
}

/** The doc comment at the end of the space between two nodes, if there is one. */
function commentIn(space: string): string[] {
  const text = [...space.matchAll(/\/\*\*(.*?)\*\//gs)].at(-1)?.[1];
  return text === undefined ? [] : [text.replaceAll(/^ *\* ?(?!\*)/gm, "").trim()];
}

/** Source text without its doc comments. */
export function withoutComments(text: string): string {
  return text.replaceAll(/ *\/\*\*.*?\*\/\n?/gs, "");
}
