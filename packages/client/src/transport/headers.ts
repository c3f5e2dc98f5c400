/** Someone to act as. */
export interface Impersonation {
  readonly user: string;
  readonly groups?: readonly string[] | undefined;
  readonly uid?: string | undefined;
  readonly extra?: Readonly<Record<string, readonly string[]>> | undefined;
}

/** Text as a header carries it: UTF-8, one byte to a character. The error does not quote it. */
export function headerValue(text: string, what: string): string {
  if (/\p{Cc}/u.test(text)) throw new TypeError(`${what} holds a control character, so it cannot be sent`);
  return Buffer.from(text).toString("latin1");
}

/** The headers that ask to act as someone, as a flat list of names and values. */
export function impersonationHeaders({ user, groups = [], uid, extra = {} }: Impersonation): string[] {
  // Without this header the request would run with the caller's own rights.
  if (!user?.trim()) throw new TypeError("Impersonation needs a user");
  const headers = ["impersonate-user", headerValue(user, "The user to impersonate")];
  if (uid) headers.push("impersonate-uid", headerValue(uid, "The uid to impersonate"));
  for (const [index, group] of groups.entries()) {
    headers.push(spelling("impersonate-group", index), headerValue(group, "A group to impersonate"));
  }
  for (const [key, values] of Object.entries(extra)) {
    const suffix = encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
    for (const [index, value] of values.entries()) {
      headers.push(spelling("impersonate-extra-", index) + suffix, headerValue(value, "An extra to impersonate"));
    }
  }
  return headers;
}

// On HTTP/2 undici joins the values of equal names with commas, which the server would take for one group.
// Names that differ in case stay apart, and are equal again on the wire.
function spelling(name: string, index: number): string {
  let bit = 0;
  return name.replace(/[a-z]/g, (letter) => ((index >> bit++) & 1 ? letter.toUpperCase() : letter));
}

/** The wait that a `Retry-After` header asks for, in milliseconds. */
export function retryAfter(header: string | string[] | undefined, now: number): number | undefined {
  if (typeof header !== "string") return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : header.endsWith("GMT") ? Date.parse(header) - now : NaN;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}
