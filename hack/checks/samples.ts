// How a page's commands, outputs and diffs are read. e2e/docs/page.ts performs them.

/** A command goes on after a backslash or a pipe, and to the end of a here-document. */
export function commandsOf(script: string): string[] {
  const commands = script.match(/^.*<<-?'?(\w+)'?.*\n[^]*?^\1$|^(?:.*[\\|]\n)*.+$/gm) ?? [];
  return commands.filter((command) => !command.startsWith("#"));
}

/** Whether the expected lines were printed, in order. Spacing is free, and `…` stands for anything. */
export function matches(printed: string, expected: string): boolean {
  const linesOf = (text: string): string[] => text.split("\n").map((line) => line.trim().replaceAll(/\s+/g, " "));
  const rest = linesOf(printed).values();
  return linesOf(expected)
    .filter((line) => line && line !== "…")
    .map((line) => new RegExp(`^${line.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("…", ".*")}$`))
    .every((pattern) => rest.some((line) => pattern.test(line)));
}

/** Applies a diff whose hunks are divided by `@@`, and found by their content. */
export function patched(text: string, diff: string): string {
  for (const hunk of diff.slice(diff.indexOf("\n") + 1, -1).split(/\n@@.*\n/)) {
    const side = (without: string): string =>
      hunk
        .split("\n")
        .filter((line) => !line.startsWith(without))
        .map((line) => `${line.slice(1)}\n`)
        .join("");
    const parts = text.split(side("+"));
    if (parts.length !== 2) throw new Error(`These lines are not in the file just once:\n${side("+")}\n${text}`);
    text = parts.join(side("-"));
  }
  return text;
}
