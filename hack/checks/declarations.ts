import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseAst } from "vitest/node";

/** One named declaration of a `.d.ts` file, with its overloads and namesakes. */
export interface Declaration {
  readonly file: string;
  readonly name: string;
  /** Without comments. */
  text: string;
  documented: boolean;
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
    const named = Array.from(text.matchAll(/\b[A-Z]\w*|(?<=typeof )\w+/g), ([name]) => this.#local({ file, name }));
    return [...inline, ...named].filter((each) => each !== undefined);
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
    const documented = source.slice(previousEnd, node.start).includes("/**");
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
    const text = source
      .slice(declared.start, declared.end)
      .replaceAll(/ *\/\*\*.*?\*\/\n/gs, "")
      .replace(/^declare /, "");
    const earlier = module.own.get(name);
    if (earlier) earlier.text += `\n${text}`;
    else module.own.set(name, { file, name, text, documented });
    if (declared !== node) module.exports.set(name, { file, name });
  }
  return module;
}
