/** A word, a literal, one punctuation mark, or a pair of brackets with the tokens between them. */
export interface Token {
  /** The source text; for brackets, the opening one. */
  readonly text: string;
  readonly type: "word" | "string" | "other" | "group";
  readonly start: number;
  readonly end: number;
  /** What brackets, or a template's placeholders, hold. */
  readonly children: readonly Token[];
}

const closers: Record<string, string> = { "(": ")", "[": "]", "{": "}" };
const blank = /(?:\s+|\/\/.*|\/\*[^]*?\*\/|^#!.*)*/y;
const word = /[\p{ID_Continue}$#]+/uy;
const quoted = /"(?:[^"\\\n]|\\\r\n|\\[^])*"|'(?:[^'\\\n]|\\\r\n|\\[^])*'/y;
const regex = /\/(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\/\w*/y;
const templateText = /(?:[^`\\$]|\\[^]|\$(?!\{))*/y;
const mark = /=>|\.\.\.|\+\+|--|[^]/y;
const beforeOperand = /^(?:return|typeof|case|in|of|else|do|void|await|yield|throw|new|delete|instanceof)$/;

/**
 * TypeScript source as a tree of tokens, without comments. That is enough to find a property or the end of a function.
 * It gives `undefined` for source whose brackets or quotes do not pair up.
 */
export function scan(source: string): Token[] | undefined {
  let at = 0;
  const take = (pattern: RegExp): boolean => {
    pattern.lastIndex = at;
    const found = pattern.test(source);
    if (found) at = pattern.lastIndex;
    return found;
  };

  function template(): Token[] | undefined {
    const children: Token[] = [];
    for (at++; take(templateText) && source[at] === "$";) {
      at += 2;
      const inner = until("}");
      if (!inner) return undefined;
      children.push(...inner);
    }
    return source[at++] === "`" ? children : undefined;
  }

  function until(closer: string | undefined): Token[] | undefined {
    const tokens: Token[] = [];
    for (take(blank); source[at] !== closer; take(blank)) {
      const [start, first] = [at, source[at]];
      if (first === undefined || ")]}".includes(first)) return undefined;
      let type: Token["type"] = "other";
      let children: Token[] | undefined = [];
      if (closers[first]) {
        at++;
        [type, children] = ["group", until(closers[first])];
      } else if (first === "`") children = template();
      else if (take(word)) type = "word";
      else if (take(quoted)) type = "string";
      else if (`"'`.includes(first) || source.startsWith("/*", at)) return undefined;
      else if (!(first === "/" && expectsOperand(tokens) && take(regex))) take(mark);
      if (!children) return undefined;
      tokens.push({ text: type === "group" ? first : source.slice(start, at), type, start, end: at, children });
    }
    at++;
    return tokens;
  }

  return until(undefined);
}

/** Whether a slash after these tokens begins a regular expression. */
function expectsOperand(tokens: readonly Token[]): boolean {
  const [before, last] = [tokens.at(-2), tokens.at(-1)];
  if (!last) return true;
  if (last.type === "word") return beforeOperand.test(last.text) && before?.text !== ".";
  if (last.text === "(") return /^(?:if|while|for)$/.test(before?.text ?? "");
  if (last.text === "!") return expectsOperand(tokens.slice(0, -1));
  return last.text === "{" || (last.type === "other" && !/^(?:\+\+|--|`|\/.)/.test(last.text));
}

/** Every list of sibling tokens in a tree, outermost first. */
export function* levels(tokens: readonly Token[]): Generator<readonly Token[]> {
  yield tokens;
  for (const { children } of tokens) if (children.length > 0) yield* levels(children);
}
