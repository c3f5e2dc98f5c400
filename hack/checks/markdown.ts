import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const fence = /^( *)```(\w*)[^\n]*\n(.*?)^\1```$/gms;

/** A fenced block of a page. */
export interface Block {
  readonly language: string;
  readonly code: string;
  /** The line of its opening fence. */
  readonly line: number;
  /** The heading above it. */
  readonly section: string;
  /** The file that its first line names: `// src/a.ts`, `# a.yaml`, or in a diff `--- src/a.ts`. */
  readonly file?: string;
  /** For an `sh` block, the `text` block that follows with no prose between. That is then no block of its own. */
  output?: string;
}

/** A page's blocks, in order. */
export function blocksOf(page: string): Block[] {
  const blocks: Block[] = [];
  let [end, section] = [0, ""];
  for (const { 0: whole, 2: language = "", 3: code = "", index } of page.matchAll(fence)) {
    const prose = page.slice(end, index);
    end = index + whole.length;
    section = [...prose.matchAll(/^#+ (.*)$/gm)].at(-1)?.[1] ?? section;
    const previous = blocks.at(-1);
    if (language === "text" && previous?.language === "sh" && !prose.trim()) previous.output = code;
    else {
      const file = language === "sh" ? undefined : /^(?:\/\/|#|---) ([\w./-]+\.\w+)\n/.exec(code)?.[1];
      blocks.push({ language, code, section, file, line: page.slice(0, index).split("\n").length });
    }
  }
  return blocks;
}

/** What is wrong with the relative links of the page at this path. */
export function brokenLinks(page: string): string[] {
  return linksOf(readFileSync(page, "utf8")).flatMap(({ target, title }) => {
    if (/^[a-z]+:/.test(target)) return [];
    const [path, anchor] = target.split("#");
    const file = path ? join(dirname(page), path) : page;
    if (!existsSync(file)) return `${page}: ${target} does not exist`;
    if (anchor && !anchorsOf(readFileSync(file, "utf8")).includes(anchor))
      return `${page}: ${target} has no such heading`;
    // A link's title names a test in the file.
    if (title && !readFileSync(file, "utf8").includes(title)) return `${page}: ${target} has no test "${title}"`;
    return [];
  });
}

/** The links and images outside code. */
export function linksOf(page: string): { target: string; title?: string }[] {
  const prose = page.replaceAll(fence, "").replaceAll(/`[^`\n]*`/g, "");
  return Array.from(prose.matchAll(/\]\(([^)\s]+)(?: "([^"]*)")?\)/g), (match) => ({
    target: match[1]!,
    title: match[2],
  }));
}

/** The anchors that GitHub gives a page's headings. */
export function anchorsOf(page: string): string[] {
  return Array.from(page.replaceAll(fence, "").matchAll(/^#+ (.*)$/gm), (match) =>
    match[1]!
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
}
