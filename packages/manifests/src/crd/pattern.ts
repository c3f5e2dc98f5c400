import type { JSONSchemaProps } from "@keelson/api/kinds";

/** A regular expression uses something that Go's do not have. The message names it. */
export class PatternError extends Error {}

// JavaScript's \s and "." know more of Unicode than Go's.
const space = String.raw`\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`;
const nonSpace = String.raw`\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`;
const notLineEnd = String.raw`[^\n\r\x{2028}\x{2029}]`;
const maxRepeats = 1000;

const escapeSyntax = String.raw`\\(?:u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[A-Za-z]|k<|0\d|[^])`;
const unicodeSyntax = String.raw`\\[upP]\{[^}]*\}`;

/** Constraints that together match what `regex` matches. Lookaheads at its very start become constraints of their own. */
export function patternsOf(regex: RegExp): JSONSchemaProps[] {
  const { flags } = regex;
  if (/[vy]/.test(flags)) throw new PatternError("the flag v or y");
  const escapes = regex.unicode ? `${unicodeSyntax}|${escapeSyntax}` : escapeSyntax;
  const syntax = String.raw`${escapes}|\[(?:\\[^]|[^\]\\])*\]|\(\?(?:<?[=!]|<[^>]+>|[a-z-]*:)|\{\d+(?:,\d*)?\}|[^]`;
  const tokens: string[] = regex.source.match(new RegExp(syntax, "gu")) ?? [];
  const mode = flags.replace(/[^im]/g, "");
  const translate = (part: string[]): string => {
    checkRepeats(part);
    return (mode && `(?${mode})`) + part.map((token) => translateToken(token, regex, escapes)).join("");
  };
  const result: JSONSchemaProps[] = [];
  while (!regex.multiline && tokens[0] === "^" && (tokens[1] === "(?=" || tokens[1] === "(?!")) {
    const depths = depthsOf(tokens);
    const end = depths.indexOf(0, 1);
    if (tokens.some((token, at) => token === "|" && depths[at] === 0) || /^[*+?{]/.test(tokens[end + 1] ?? "")) break;
    const [open, ...body] = tokens.splice(1, end);
    const pattern = translate(["^", "(?:", ...body]);
    result.push(open === "(?=" ? { pattern } : { not: { pattern } });
  }
  return [{ pattern: translate(tokens) }, ...result];
}

/** Text as a pattern that matches it literally. */
export function quotePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** How many groups are open after each token. */
function depthsOf(tokens: readonly string[]): number[] {
  let depth = 0;
  return tokens.map((token) => (depth += token.startsWith("(") ? 1 : token === ")" ? -1 : 0));
}

/** Go limits the product of nested counted repeats. */
function checkRepeats(tokens: readonly string[]): void {
  const largest = [1];
  let last = 1;
  for (const token of tokens) {
    if (token.startsWith("(")) largest.push(1);
    else if (token === ")") last = largest.pop()!;
    else if (/^\{\d/.test(token)) last *= Math.max(...token.match(/\d+/g)!.map(Number));
    else last = 1;
    if (last > maxRepeats) throw new PatternError(`more than ${maxRepeats} counted repeats`);
    if (!token.startsWith("(")) largest.push(Math.max(largest.pop()!, last));
  }
}

function translateToken(token: string, regex: RegExp, escapes: string): string {
  if (token === ".") return regex.dotAll ? String.raw`[\s\S]` : notLineEnd;
  if (/^\(\?<?[=!]/.test(token)) throw new PatternError("a lookahead or lookbehind");
  if (token.startsWith("(?<")) return "(?:";
  if (token.startsWith("(?") && token !== "(?:") throw new PatternError("flags on a group");
  if (token === "[^]" || token === String.raw`[\s\S]`) return String.raw`[\s\S]`;
  if (token === "[]") return String.raw`[^\s\S]`;
  if (token.startsWith("\\")) return /^\\[sS]$/.test(token) ? `[${token === "\\S" ? "^" : ""}${space}]` : escape(token);
  if (!token.startsWith("[")) return token;
  const parts = token.slice(1).match(new RegExp(`${escapes}|[^]`, "gu"))!;
  const isClass = (part = ""): boolean => /^\\[dDwWsS]$/.test(part);
  const inner = parts.map((part, at) => {
    if (part === "[" || (part === "-" && (isClass(parts[at - 1]) || isClass(parts[at + 1])))) return `\\${part}`;
    const special = { "\\s": space, "\\S": nonSpace, "\\b": "\\x08", "\\B": "B" }[part];
    return special ?? (part.startsWith("\\") ? escape(part) : part);
  });
  return `[${inner.join("")}`;
}

function escape(token: string): string {
  const body = token.slice(1);
  if (/^([1-9]|0\d|k<)$/.test(body)) throw new PatternError("a backreference or an octal escape");
  if (body === "0") return "\\x00";
  if (/^c./.test(body)) return `\\x{${(body.charCodeAt(1) % 32).toString(16)}}`;
  if (body.startsWith("u{")) return `\\x${body.slice(1)}`;
  if (/^u./.test(body)) return `\\x{${(JSON.parse(`"${token}"`) as string).codePointAt(0)!.toString(16)}}`;
  if (/^[pP]\{/.test(body)) {
    const name = /^.\{(?:(?:gc=|General_Category=)?([CLMNPSZ][a-z]?)|(?:Script|sc)=(\w{5,}|Han|Thai|Lao))\}$/.exec(
      body,
    );
    if (!name) throw new PatternError(`the Unicode property ${token}`);
    return `\\${body[0]}{${name[1] ?? name[2]}}`;
  }
  // Go gives a meaning to, or refuses, letters that JavaScript lets stand for themselves.
  return /^(x..|[dDwWbBfnrtv!-/:-@[-`{-~])$/.test(body) ? token : body;
}
