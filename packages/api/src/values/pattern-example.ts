const token =
  /\[(?:\\.|\[:\w+:\]|[^\]])+\]|\\[pPx]\{[^}]*\}|\\x..|\\.|\(\?P?<\w+>|\(\?\w*[:)]|\{\d+(?:,\d*)?\}\??|[*+?]\??|[^]/gu;
const alphabet = Array.from(
  "0aA-._/:@ 123456789bcdefghijklmnopqrstuvwxyzBCDEFGHIJKLMNOPQRSTUVWXYZ!\"#$%&'()*+,;<=>?[\\]^`{|}~",
);

/** `preferred` if it matches a CRD's pattern, and otherwise a short text of at least `minLength` that does. */
export function exampleOf(pattern: string, preferred: string, minLength: number): string {
  if (matches(pattern, preferred)) return preferred;
  const tokens = pattern.match(token) ?? [];
  const shortest = spell([...tokens], { spare: 0 });
  return spell(tokens, { spare: Math.max(0, minLength - shortest.length) }).padEnd(minLength, "0");
}

/** Takes tokens up to the end of their group, and spells its first alternative. Repeats use up the spare length. */
function spell(tokens: string[], room: { spare: number }): string {
  let text = "";
  for (let next = tokens.shift(); next !== undefined && next !== ")"; next = tokens.shift()) {
    if (next === "|") {
      spell(tokens, { spare: 0 });
      break;
    }
    if (/^(?:[$^]|\\[AzbB]|\(\?\w*\))$/.test(next)) continue;
    const spare = room.spare;
    const part = next.startsWith("(") ? spell(tokens, room) : characterOf(next);
    const [least, most] = /^(?:[*+?]|\{\d)/.test(tokens[0] ?? "") ? boundsOf(tokens.shift()!) : [1, 1];
    const usedInside = spare - room.spare;
    const extra = Math.min(most - least, Math.ceil((least > 0 ? room.spare : spare) / (part.length || 1)));
    room.spare = Math.max(0, spare - (least > 0 ? usedInside : 0) - extra * part.length);
    text += part.repeat(least + extra);
  }
  return text;
}

function boundsOf(quantifier: string): [least: number, most: number] {
  const [, least, comma, most] = /^\{(\d+)(,?)(\d*)/.exec(quantifier) ?? [];
  if (least) return [Number(least), comma ? Number(most || Infinity) : Number(least)];
  return [quantifier[0] === "+" ? 1 : 0, quantifier[0] === "?" ? 1 : Infinity];
}

function characterOf(atom: string): string {
  if (!/^[.[\\]/.test(atom)) return atom;
  return alphabet.find((each) => matches(`^${atom}$`, each)) ?? atom.at(-1)!;
}

/** Go's syntax differs a little from JavaScript's, and what cannot be read does not match. */
function matches(pattern: string, text: string): boolean {
  const source = pattern.replace(/\\x\{/g, "\\u{");
  try {
    return new RegExp(source, /\\[pPu]\{/.test(source) ? "u" : "").test(text);
  } catch {
    return false;
  }
}
