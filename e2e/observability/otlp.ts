// A collector for tests: it takes OTLP over HTTP, and reads the few fields of its protobuf that they look at.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

/** The values of one field of a message: bytes, or a number for a varint. */
function fields(message: Buffer | undefined, wanted: number): any[] {
  const found: unknown[] = [];
  let at = 0;
  const varint = () => {
    for (let value = 0, scale = 1; ; scale *= 128) {
      value += (message![at]! & 127) * scale;
      if (message![at++]! < 128) return value;
    }
  };
  const take = (length: number) => message!.subarray(at, (at += length));
  while (message && at < message.length) {
    const tag = varint();
    const value = tag % 8 === 0 ? varint() : take(tag % 8 === 2 ? varint() : tag % 8 === 1 ? 8 : 4);
    if (tag >> 3 === wanted) found.push(value);
  }
  return found;
}

function attributesOf(pairs: Buffer[]): Record<string, string | number | undefined> {
  const valueOf = (any: Buffer) => fields(any, 1)[0]?.toString() ?? fields(any, 2)[0] ?? fields(any, 3)[0];
  return Object.fromEntries(pairs.map((pair) => [String(fields(pair, 1)[0]), valueOf(fields(pair, 2)[0])]));
}

function spansOf(request: Buffer) {
  const hex = (message: Buffer, field: number): string | undefined => fields(message, field)[0]?.toString("hex");
  return fields(request, 1).flatMap((batch) =>
    fields(batch, 2)
      .flatMap((scope) => fields(scope, 2))
      .map((span) => ({
        service: attributesOf(fields(fields(batch, 1)[0], 1))["service.name"],
        trace: hex(span, 1),
        id: hex(span, 2),
        parent: hex(span, 4),
        name: String(fields(span, 5)[0]),
        attributes: attributesOf(fields(span, 9)),
        links: fields(span, 13).map((link) => hex(link, 2)),
        error: fields(fields(span, 15)[0], 3)[0] === 2 ? String(fields(fields(span, 15)[0], 2)[0] ?? "") : undefined,
      })),
  );
}

export async function startCollector() {
  const bodies: Buffer[] = [];
  const server = createServer((request, response) => {
    void buffer(request).then((body) => {
      if (request.url === "/v1/traces") bodies.push(body);
      response.end();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    bodies,
    spans: () => bodies.flatMap(spansOf),
    [Symbol.asyncDispose]: () => server[Symbol.asyncDispose](),
  };
}
