import { StringDecoder } from "node:string_decoder";
import { isFields } from "../../api/src/index.ts";
import { drain } from "./body.ts";

/**
 * Parses a list's items a few at a time, so that whatever the caller does not keep of them dies young. `chunks` begin
 * with the first item, and are emptied. Gives `undefined`, and ends, if they are not the rest of a list in JSON.
 *
 * `opening` is how every item begins. Other text may look the same, but what comes before it then does not parse.
 * That spares the scan of every byte which `parseList` makes, but needs a list whose items all begin alike.
 */
export function* slicesOf(
  chunks: Buffer[],
  opening: string,
  parse: (text: string) => unknown,
  size: number = 2 ** 15,
): Generator<unknown[] | undefined, void> {
  const itemsIn = (text: string): unknown[] | undefined => {
    const list = parse(`{"items":[${text}`);
    return isFields(list) && Array.isArray(list.items) ? list.items : undefined;
  };
  const decoder = new StringDecoder();
  let text = "";
  let wanted = size;
  for (const piece of drain(chunks, size)) {
    text += decoder.write(piece);
    if (text.length < wanted) continue;
    const cut = text.lastIndexOf(`},${opening}`) + 1;
    const items = cut > 0 ? itemsIn(`${text.slice(0, cut)}]}`) : undefined;
    // Growing by a share keeps the work linear, however many cuts fail.
    wanted = items ? size : text.length * 1.25;
    if (!items) continue;
    text = text.slice(cut + 1);
    yield items;
  }
  yield itemsIn(text + decoder.end());
}
