const [quote, backslash] = Buffer.from('"\\');
const shortChunk = 1024;
/** An escape is at most six bytes long, so none is under way after six that hold no backslash. */
const outsideEscape = /[^\\]{6}/y;
/** No run of numbers, literals and brackets has these. */
const onlyInStrings = /[^\s\d.,+\-[\]{}Eaeflnrstu]|[^\s,[\]{}]{64}/;

/**
 * A chunk of JSON, without its middle if that lies inside one string. The text stays valid, and only strings of over a
 * thousand bytes change. Such strings are most of a large object, and parsing them makes garbage that V8 collects late.
 */
export function abridge(chunk: Buffer): Buffer {
  if (chunk.length < shortChunk || hasDelimiter(chunk)) return chunk;
  // Short-lived text also brings on the collections that free the socket's chunks.
  const text = chunk.toString("latin1");
  const isClean = (at: number): boolean => ((outsideEscape.lastIndex = at - 6), outsideEscape.test(text));
  let [from, to] = [6, text.length];
  while (from < to && !isClean(from)) from++;
  while (from < to && !isClean(to)) to--;
  if (to - from < shortChunk || !onlyInStrings.test(text.slice(from, to))) return chunk;
  return Buffer.concat([chunk.subarray(0, from), chunk.subarray(to)]);
}

/** Whether it has a quote that may begin or end a string. */
function hasDelimiter(chunk: Buffer): boolean {
  for (let at = chunk.indexOf(quote!); at >= 0; at = chunk.indexOf(quote!, at + 1)) {
    let run = at;
    while (chunk[run - 1] === backslash) run--;
    if (run === 0 || (at - run) % 2 === 0) return true;
  }
  return false;
}
