/** Parses JSON, or gives `undefined`. The parser's error is dropped because it quotes the input. */
export function tryParse(text: string, reviver?: (key: string, value: unknown) => unknown): unknown {
  try {
    return JSON.parse(text, reviver);
  } catch {
    return undefined;
  }
}
