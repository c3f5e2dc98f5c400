// Users' text in Markdown, as text: it can open no link, tag, heading, list or table cell.

/** Text for a paragraph, a heading or a table's cell. It is one line. */
export function plain(text: string): string {
  return text
    .trim()
    .split(/\s*[\n\r\u2028\u2029]\s*/)
    .map((line) =>
      line
        .replaceAll(/[\\`*_[\]<>&~#$!{}@]|^[-+=:]|(?<=^\d+)[.)]|:(?=\/\/|\w+:)|(?<=\bwww)\./gi, "\\$&")
        .replaceAll("|", "&#124;")
        .replaceAll(/\p{Cc}/gu, " "),
    )
    .join("<br>");
}

/** Code for the same places. */
export function code(text: string): string {
  // Renderers disagree on an escaped bar within a code span, and site generators read braces there.
  return /[`|\p{Cc}\u2028\u2029]|\{[{%]|^\s|\s$|^$/u.test(text) ? `<code>${plain(text)}</code>` : `\`${text}\``;
}

/** A table of cells that are Markdown already. The first row is its head. */
export function table(rows: readonly (readonly string[])[]): string {
  const lines = rows.map((row) => `| ${row.join(" | ")} |`);
  return lines.toSpliced(1, 0, `|${"---|".repeat(rows[0]!.length)}`).join("\n");
}
