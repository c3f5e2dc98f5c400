import { isFields } from "@keelson/api";
import { tryParse } from "./parse.ts";

// Inside a string a quote is escaped, so this finds only keys. Real entries hold no arrays.
const managedFields = /"managedFields":\[(?!\])[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/g;

/**
 * Parses a list, emptying the `managedFields` of items that nobody has applied. They are often half of the text, and
 * cost less to skip than to parse.
 */
export function parseLeanList(text: string): unknown {
  let cuts = 0;
  const lean = text.replace(managedFields, (found) => {
    if (found.includes('"operation":"Apply"')) return found;
    cuts++;
    return '"managedFields":[]';
  });
  const list = tryParse(lean);
  const items = isFields(list) && Array.isArray(list.items) ? (list.items as unknown[]) : [];
  // The server never sends an empty array there, so any other count means that a cut fell in someone's data.
  return items.filter(isEmptied).length === cuts ? list : tryParse(text);
}

function isEmptied(item: unknown): boolean {
  const entries = isFields(item) && isFields(item.metadata) && item.metadata.managedFields;
  return Array.isArray(entries) && entries.length === 0;
}
