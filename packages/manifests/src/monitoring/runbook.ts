// An alert carries its own entry of the troubleshooting page, so that whoever is paged needs nothing else.
import { readFileSync } from "node:fs";

/** The sources and their build lie equally deep in the package. */
const page = new URL("../../../../docs/troubleshooting.md", import.meta.url);

/** Gives a function from an alert's name to its entry, as plain text, with commands that fit the installation. */
export function runbookOf(operator: string, namespace: string): (alert: string) => string {
  const sections = readFileSync(page, "utf8").replaceAll("\r\n", "\n").split(/^#+ /m);
  return (alert) => {
    const entry = sections.find((section) => section.startsWith(`${alert}\n`));
    if (!entry) throw new Error(`${page.pathname} has no entry for the alert ${alert}. Install keelson again.`);
    return entry
      .slice(alert.length)
      .trim()
      .replaceAll(/\[([^\]]*)\]\([^)]*\)/g, "$1")
      .replaceAll(/\b(?:OPERATOR|NAMESPACE)\b/g, (word) => (word === "OPERATOR" ? operator : namespace));
  };
}
