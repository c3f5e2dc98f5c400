const fence = /^( *)```(\w*)[^\n]*\n(.*?)^\1```$/gms;

/** Each TypeScript block, with the line of its opening fence. */
export function samplesOf(page: string): { code: string; line: number }[] {
  return [...page.matchAll(fence)]
    .filter((match) => ["ts", "typescript"].includes(match[2]!))
    .map((match) => ({ code: match[3]!, line: page.slice(0, match.index).split("\n").length }));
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
