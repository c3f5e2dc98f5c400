import { delimited, LooseMessage } from "./wire.ts";

/** A Status. It is read without the table, so that the refusal of a server of any version is understood. */
export function readStatus(bytes: Buffer): object {
  const status = new LooseMessage(bytes);
  const details = status.bytes(5);
  return defined({
    kind: "Status",
    apiVersion: "v1",
    metadata: defined({ continue: new LooseMessage(status.bytes(1)).text(3) }),
    status: status.text(2),
    message: status.text(3),
    reason: status.text(4),
    details: details && readDetails(new LooseMessage(details)),
    code: status.int(6),
  });
}

function readDetails(details: LooseMessage): object {
  const causes = Array.from(details.all(delimited(4)), (bytes) => {
    const cause = new LooseMessage(bytes);
    return defined({ reason: cause.text(1), message: cause.text(2), field: cause.text(3) });
  });
  return defined({
    name: details.text(1),
    group: details.text(2),
    kind: details.text(3),
    uid: details.text(6),
    causes: causes.length > 0 ? causes : undefined,
    retryAfterSeconds: details.int(5),
  });
}

function defined(fields: object): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
