import type { Impersonation } from "../config/config.ts";
import { headerValue } from "../config/credentials.ts";
import { caseVariant } from "./undici.ts";

/** The headers that ask to act as someone, as a flat list of names and values. */
export function impersonationHeaders({ user, groups = [], uid, extra = {} }: Impersonation): string[] {
  // Without this header the request would run with the caller's own rights.
  if (!user?.trim()) throw new TypeError("Impersonation needs a user");
  const headers = ["impersonate-user", headerValue(user, "The user to impersonate")];
  if (uid) headers.push("impersonate-uid", headerValue(uid, "The uid to impersonate"));
  for (const [index, group] of groups.entries()) {
    headers.push(caseVariant("impersonate-group", index), headerValue(group, "A group to impersonate"));
  }
  for (const [key, values] of Object.entries(extra)) {
    const suffix = encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
    for (const [index, value] of values.entries()) {
      headers.push(caseVariant("impersonate-extra-", index) + suffix, headerValue(value, "An extra to impersonate"));
    }
  }
  return headers;
}

/** The wait that a `Retry-After` header asks for, in milliseconds. */
export function retryAfter(header: string | string[] | undefined, now: number): number | undefined {
  if (typeof header !== "string") return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : header.endsWith("GMT") ? Date.parse(header) - now : NaN;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}
