// Writes docs/api/ from the doc comments of the public API, so that a change to it also shows in review. It fails on
// an export or a member without a comment. With --check it only compares.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { anchorOf, codeBlock, entryOf, sectionsOf, summaryOf } from "./checks/api-pages.ts";
import { DeclarationGraph } from "./checks/declarations.ts";
import type { Declaration } from "./checks/declarations.ts";

/** What each entry point is for, in the order in which a newcomer meets them. */
const entryPoints: Record<string, string> = {
  api: "Defines kinds, and works with objects, conditions, selectors, quantities and durations. It sends no request.",
  kinds: "Has the kinds that are built into Kubernetes, such as `Pod` and `Deployment`.",
  builder: "Builds controllers, and has the `ctx` that a reconcile gets.",
  manager: "Defines and runs an operator: its runnables, gates, configuration and metrics.",
  webhook: "Serves admission and conversion webhooks, and issues their certificates.",
  client: "Sends requests to an API server.",
  cache: "Watches objects, and keeps them in memory.",
  testing: "Tests an operator, in memory or on a real API server.",
  manifests: "Makes the objects that install an operator, as the `keelson manifests` command does.",
  controlplane: "Starts a local API server for tests, and proxies that inject faults.",
};
const folder = "docs/api";
const banner = "<!-- `hack/run node hack/api-report.ts` writes this page from the doc comments in the source. -->";

process.chdir(resolve(import.meta.dirname, ".."));
const out = mkdtempSync(join(tmpdir(), "keelson-api-"));
process.on("exit", () => rmSync(out, { recursive: true }));
execFileSync("tsc", ["-p", "tsconfig.build.json", "--emitDeclarationOnly", "--outDir", out], { stdio: "inherit" });

const graph = new DeclarationGraph();
const exported = new Map(Object.keys(entryPoints).map((entry) => [entry, exportsOf(entry)]));
const shown = new Set([...exported.values()].flat());
const reached = new Set(shown);
for (const declaration of reached) for (const mentioned of graph.mentionedBy(declaration)) reached.add(mentioned);
const borrowed = new Set([...shown].flatMap(borrowFunctions));
const supporting = [...reached.difference(shown).difference(borrowed)].filter(isWritten).sort(byName);
const links = new Map([
  ...[...exported].flatMap(([entry, declarations]) => linksTo(`${entry}.md`, declarations)),
  ...linksTo("supporting-types.md", supporting.filter(isDescribed)),
]);
const problems = [
  ...readdirSync("packages/keelson/src")
    .filter((file) => file !== "index.ts" && !exported.has(basename(file, ".ts")))
    .map((file) => `Describe the entry point ${file} in hack/api-report.ts`),
  ...[...shown].filter(isWritten).flatMap((each) => (each.comments.length > 0 ? [] : lacksComment(each, each.name))),
  ...[...shown, ...supporting]
    .filter(isDescribed)
    .flatMap((each) =>
      each.members
        .filter(({ name, comments }) => name !== "" && comments.length === 0)
        .map(({ name }) => lacksComment(each, `${each.name}.${name}`)),
    ),
];
for (const declaration of links.keys()) pointToRelated(declaration);

const pages = new Map([
  ["README.md", overview()],
  ...Array.from(exported, ([entry, declarations]): [string, string[]] => [
    `${entry}.md`,
    [
      `# keelson/${entry}`,
      `This entry point ${entryPoints[entry]!.replace(/^./, (first) => first.toLowerCase())}`,
      ...(entry === "kinds" ? builtInKinds(declarations) : sectionsOf(declarations)),
    ],
  ]),
  ["supporting-types.md", supportingTypes()],
]);

const textOf = (blocks: string[]): string => `${[banner, ...blocks].join("\n\n")}\n`;
if (process.argv.includes("--check")) {
  for (const file of new Set([...pages.keys(), ...readdirSync(folder)])) {
    const [path, blocks] = [join(folder, file), pages.get(file)];
    if (blocks && existsSync(path) && readFileSync(path, "utf8") === textOf(blocks)) continue;
    problems.push(`The public API differs from ${path}. If the change is meant: hack/run node hack/api-report.ts`);
  }
} else {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  for (const [file, blocks] of pages) writeFileSync(join(folder, file), textOf(blocks));
}
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;

function exportsOf(entry: string): Declaration[] {
  const found = graph.exportsOf(join(out, "keelson/src", `${entry}.d.ts`));
  return [...found.values()].filter((each) => each !== undefined).sort(byName);
}

function byName(a: Declaration, b: Declaration): number {
  return a.name.localeCompare(b.name, "en") || a.text.localeCompare(b.text, "en");
}

/** The built-in kinds take their comments from Kubernetes' own types. */
function isWritten({ file }: Declaration): boolean {
  return !file.includes(".generated.");
}

/** Whether its members are listed one by one, and so need comments. */
function isDescribed(declaration: Declaration): boolean {
  return isWritten(declaration) && !declaration.file.includes("/built-in/") && declaration.members.length > 0;
}

function lacksComment({ file }: Declaration, name: string): string {
  return `${file.replace(out, "packages").replace(".d.ts", ".ts")}: ${name} is public, and has no doc comment`;
}

/** Gives each member of the form `name: typeof name` the signature and comment of that function, which it returns. */
function borrowFunctions({ file, members }: Declaration): Declaration[] {
  return members.flatMap(({ name, signatures, comments }) => {
    const found = signatures[0]!.endsWith(`: typeof ${name};`) && graph.find(file, name);
    if (!found) return [];
    signatures.splice(0, 1, ...found.signatures.map((text) => text.replace("function ", "")));
    comments.push(...found.comments);
    return [found];
  });
}

function linksTo(page: string, declarations: Declaration[]): [Declaration, string][] {
  return declarations
    .filter(isWritten)
    .map((each) => [each, `[\`${each.name}\`](${page}#${anchorOf(each, declarations)})`]);
}

/** Adds links to the types that a function takes or gives, or that an interface extends. */
function pointToRelated(declaration: Declaration): void {
  const [signature = ""] = declaration.signatures;
  const bases = /^interface \w+(?:<.*?>)? extends (.*)/s.exec(signature)?.[1];
  const text = bases ?? (signature.startsWith("function ") ? declaration.text : "");
  const related = [...new Set(graph.mentionedBy({ ...declaration, text }))]
    .filter((each) => each !== declaration && each.members.length > 0 && links.has(each))
    .map((each) => links.get(each));
  if (related.length > 0) declaration.comments.push(`${bases ? "It builds on" : "See"} ${related.join(", ")}.`);
}

function overview(): string[] {
  const rows = exportsOf("index").map((each) => `| ${links.get(each)} | ${summaryOf(each).replaceAll("|", "\\|")} |`);
  return [
    "# API reference",
    "These pages list every name that the package exports. An editor shows the same comments when you hover over a name. The [concepts](../concepts.md) explain words such as key, runnable and gate.",
    [
      "| Import from | What it does |",
      "|---|---|",
      "| [`keelson`](#keelson) | Has the everyday names of the other entry points. |",
      ...Object.entries(entryPoints).map(([entry, purpose]) => `| [\`keelson/${entry}\`](${entry}.md) | ${purpose} |`),
    ].join("\n"),
    "Signatures also mention some [supporting types](supporting-types.md), which cannot be imported.",
    "## keelson",
    ["| Name | What it is |", "|---|---|", "| `z` | The [zod](https://zod.dev) library, for schemas. |", ...rows].join(
      "\n",
    ),
  ];
}

function builtInKinds(declarations: Declaration[]): string[] {
  const apiVersionOf = ({ text }: Declaration): string | undefined => /Stored<[^,]+, "([^"]+)"/.exec(text)?.[1];
  const { parts = [], ...groups } = Object.groupBy(declarations, (each) => apiVersionOf(each) ?? "parts");
  const list = (all: Declaration[]): string => all.map(({ name }) => `\`${name}\``).join(", ");
  const rows = Object.entries(groups).map(([apiVersion, kinds]) => `| \`${apiVersion}\` | ${list(kinds!)} |`);
  return [
    "## Kinds",
    "Each name is both a value and a type. In `ctx.get(Pod, name)` it names the kind, and in `(pod: Pod) => …` it is the type of a stored object.",
    ["| `apiVersion` | Kinds |", "|---|---|", ...rows.sort()].join("\n"),
    "## Parts of objects",
    "These are types only. Each has the fields of the Kubernetes type of that name.",
    list(parts.filter((each) => !isWritten(each))),
    ...parts.filter(isWritten).flatMap((each) => entryOf(each)),
  ];
}

function supportingTypes(): string[] {
  const others = supporting.filter((each) => !isDescribed(each));
  return [
    "# Supporting types",
    "The [public signatures](README.md) mention these types. You cannot import them, and their names may change.",
    "## Objects",
    ...supporting.filter(isDescribed).flatMap((each) => entryOf(each)),
    "## Other types",
    codeBlock(others.map(({ text }) => text.replace(/^declare /, "").replaceAll(/\s+/g, " "))),
  ];
}
