// When certificates are renewed, as a function from one state of the Secret to the next. It does no I/O.
//
// A new CA is trusted before it signs: it joins the authorities, and takes over `settleTime` after every `caBundle` has
// it. The old one stays trusted until it expires. rotator.ts stores each step.
import { issueCertificate, type KeyPair } from "@keelson/manager";
import { certificatesIn, expiryOf, signs } from "./pem.ts";
import type { CertState } from "./secret.ts";

/** How long things last, in milliseconds. */
export interface RotationPolicy {
  readonly lifetime: number;
  readonly caLifetime: number;
  readonly settleTime: number;
}

/** What decides the next step of the rotation. */
export interface RotationInput {
  readonly policy: RotationPolicy;
  readonly name: string;
  /** The names that this replica wants covered. */
  readonly hosts: readonly string[];
  /** Whether every `caBundle` holds an authority. */
  trusts(authority: KeyPair): boolean;
  readonly now: number;
}

/** A certificate is valid from this long before it is made, for callers whose clocks run behind. */
const backdate = 3_600_000;
/** Names that nobody asks for any more are kept until there are this many. */
const maxHosts = 100;

/** The state that should follow `state`, which is `state` itself when nothing is due. */
export async function rotate(state: CertState, input: RotationInput): Promise<CertState> {
  const { policy, name, now } = input;
  const unexpired = (pair: KeyPair | undefined): KeyPair | undefined =>
    pair && expiryOf(pair) > now ? pair : undefined;
  const retiring = now >= (state.retireAt ?? Infinity);
  const retireAt = retiring ? undefined : state.retireAt;
  const authorities = state.authorities.filter(
    (authority) =>
      expiryOf(authority) > now && (!retiring || [state.signer?.cert, state.next?.cert].includes(authority.toString())),
  );
  let [leaf, signer, next] = [unexpired(state.leaf), unexpired(state.signer), unexpired(state.next)];
  let switchAt = next && state.switchAt;
  if (!authorities.some((authority) => leaf && signs(authority, leaf))) leaf = undefined;

  const missing = input.hosts.filter((host) => !state.hosts.includes(host));
  if (!next && (!signer || now >= dueAt(signer, policy.caLifetime))) {
    const validity = { notBefore: now - backdate, notAfter: now + policy.caLifetime };
    next = await issueCertificate({ commonName: `${name} webhook CA`, ca: true, ...validity });
    authorities.push(...certificatesIn(next.cert));
  } else if (next && switchAt === undefined && input.trusts(next)) {
    switchAt = now + policy.settleTime;
  }

  // With no signer and no certificate that works, there is no traffic for a wait to protect.
  const noUsableCert = !signer && (!leaf || missing.length === input.hosts.length);
  if (next && (noUsableCert || (switchAt !== undefined && now >= switchAt))) {
    [signer, next, switchAt, leaf] = [next, undefined, undefined, undefined];
  }

  let { hosts } = state;
  if (signer && (!leaf || missing.length > 0 || now >= renewalOf(leaf, signer, policy))) {
    // Another version of the operator may still need the names that this one does not.
    const others = state.hosts.filter((host) => !input.hosts.includes(host));
    hosts = [...input.hosts, ...others.slice(0, maxHosts)];
    const validity = { notBefore: now - backdate, notAfter: Math.min(now + policy.lifetime, expiryOf(signer)) };
    leaf = await issueCertificate({ commonName: name, hosts, issuer: signer, ...validity });
  }

  const unchanged =
    leaf === state.leaf &&
    signer === state.signer &&
    next === state.next &&
    switchAt === state.switchAt &&
    retireAt === state.retireAt &&
    authorities.length === state.authorities.length;
  return unchanged ? state : { authorities, leaf, hosts, signer, next, switchAt, retireAt };
}

/** When `rotate` next has something to do, or a certificate in the state expires. */
export function nextRotationAt(state: CertState, policy: RotationPolicy): number {
  const { leaf, signer, next } = state;
  return Math.min(
    ...state.authorities.map(expiryOf),
    state.switchAt ?? Infinity,
    state.retireAt ?? Infinity,
    leaf ? (signer ? renewalOf(leaf, signer, policy) : expiryOf(leaf)) : Infinity,
    signer && !next ? dueAt(signer, policy.caLifetime) : Infinity,
  );
}

/** A certificate is renewed when half of a lifetime is left. */
export function dueAt(pair: KeyPair, lifetime: number): number {
  return expiryOf(pair) - lifetime / 2;
}

/** No certificate outlives its authority, so one that ends with it gains nothing from a renewal. */
function renewalOf(leaf: KeyPair, signer: KeyPair, policy: RotationPolicy): number {
  return expiryOf(leaf) < expiryOf(signer) ? dueAt(leaf, policy.lifetime) : expiryOf(leaf);
}
