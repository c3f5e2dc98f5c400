// Prints declarations and their doc comments as Markdown.
import { withoutComments } from "./declarations.ts";
import type { Documented } from "./declarations.ts";

/** Functions and values first, then types, each under its heading and after a list of them all. */
export function sectionsOf(declarations: readonly Documented[]): string[] {
  const isValue = ({ signatures }: Documented): boolean => signatures.some((text) => !/^(interface|type) /.test(text));
  const groups = [
    { title: "Functions, classes and constants", entries: declarations.filter(isValue) },
    { title: "Types", entries: declarations.filter((each) => !isValue(each)) },
  ].filter(({ entries }) => entries.length > 0);
  return [
    ...groups.map(
      ({ title, entries }) =>
        `**${title}:** ${entries.map((each) => `[${each.name}](#${anchorOf(each, declarations)})`).join(", ")}`,
    ),
    ...groups.flatMap(({ title, entries }) => [
      `## ${title}`,
      ...entries.flatMap((each) => entryOf(each, declarations)),
    ]),
  ];
}

/** A declaration's heading. A type such as `Gate` says that it is one, to have another anchor than `gate`. */
function headingOf({ name }: Documented, page: readonly Documented[]): string {
  const lower = name.replace(/^./, (first) => first.toLowerCase());
  return lower !== name && page.some((other) => other.name === lower) ? `${name} type` : name;
}

/** The anchor of a declaration, among those of its page. */
export function anchorOf(declaration: Documented, page: readonly Documented[]): string {
  return headingOf(declaration, page).toLowerCase().replace(" ", "-");
}

/** One declaration: its signature, its comment and its members. */
export function entryOf(declaration: Documented, page: readonly Documented[] = []): string[] {
  const { name, signatures, comments, members } = declaration;
  // A member that needs more than a line gets a heading.
  const long = members.filter(
    (member) =>
      (member.name && member.signatures.length > 1) || member.comments.some((text) => /\n\n|^@example/m.test(text)),
  );
  const short = members.filter((member) => !long.includes(member));
  // The heading says all that `interface Name` would.
  const telling = signatures.filter((text) => text !== `interface ${name}`);
  return [
    `### ${headingOf(declaration, page)}`,
    ...(telling.length > 0 ? [codeBlock(telling.map(oneLineIfShort))] : []),
    ...comments.map(proseOf),
    ...(short.length > 0 ? [short.map((member) => itemOf(member, "")).join("\n")] : []),
    ...long.flatMap((member) => [
      `#### ${name}.${member.name}`,
      codeBlock(member.signatures.map(signatureOf)),
      ...member.comments.map(proseOf),
    ]),
  ];
}

/** The first sentence of a declaration's comment. */
export function summaryOf({ comments }: Documented): string {
  return proseOf(comments[0] ?? "").split(/(?<=\.) (?=[A-Z`])|\n/)[0]!;
}

/** Lines of TypeScript as a fenced block. It says `tsx`, since a `ts` block of the docs must compile as a module. */
export function codeBlock(lines: readonly string[]): string {
  return `\`\`\`tsx\n${lines.join("\n")}\n\`\`\``;
}

function itemOf({ signatures, comments, members }: Documented, indent: string): string {
  const code = signatures.map(signatureOf).map((text) => (text.includes("`") ? `\`\` ${text} \`\`` : `\`${text}\``));
  const text = comments.length > 0 ? `: ${comments.map(proseOf).join(" ")}` : "";
  return [`${indent}- ${code.join(", ")}${text}`, ...members.map((each) => itemOf(each, `${indent}  `))].join("\n");
}

/** A member on one line, without what concerns only the compiler. */
function signatureOf(text: string): string {
  return oneLine(withoutComments(text)).replaceAll(
    /\breadonly (?=\w+(\??:| =)|\[\w+: string)|this: void(, )?| & \{\}|;$/g,
    "",
  );
}

function oneLineIfShort(text: string): string {
  return !text.includes("/**") && oneLine(text).length <= 120 ? oneLine(text) : text;
}

function oneLine(text: string): string {
  return text.replaceAll(/\s+/g, " ").replaceAll(/[;,] }/g, " }");
}

/** A comment as Markdown, with each paragraph on one line. */
function proseOf(comment: string): string {
  return comment
    .replaceAll(/^@example\n/gm, "\n")
    .replaceAll(/^```ts$/gm, "```tsx")
    .split(/(^```.*?^```$)/ms)
    .map((part, at) => (at % 2 === 1 ? part : part.trim().replaceAll(/(?<!\n)\n(?!\n|- |\d\. |\|) */g, " ")))
    .filter(Boolean)
    .join("\n\n");
}
