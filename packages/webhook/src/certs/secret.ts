import type { X509Certificate } from "node:crypto";
import { digest, isFields } from "@keelson/api";
import type { KeyPair } from "@keelson/manager";
import { certificatesIn, covers, pairFor, problemWith, signs } from "./pem.ts";

/** The version of the Secret's layout. A replica never rewrites a later one. */
export const format = 1;

/** What the replicas agree on through the Secret. */
export interface CertState {
  /** Every authority that callers must trust. */
  readonly authorities: readonly X509Certificate[];
  /** The serving certificate, which one of the authorities signs. */
  readonly leaf?: KeyPair;
  /** What it is good for. */
  readonly hosts: readonly string[];
  /** The authority that signs serving certificates. */
  readonly signer?: KeyPair;
  /** The authority that will, once callers have had time to trust it. */
  readonly next?: KeyPair;
  /** When it takes over. Set once every `caBundle` holds it. */
  readonly switchAt?: number;
  /** When the authorities whose keys were lost leave the bundle. Until then, a replica may still serve under one. */
  readonly retireAt?: number;
}

/** A Secret's `data`. */
export type SecretData = Readonly<Record<string, string | undefined>>;

/** What a Secret holds, and who wrote it: this format, a later one, another tool, or nobody knows. */
export interface DecodedSecret {
  readonly origin: "intact" | "later" | "foreign" | "damaged";
  readonly state: CertState;
}

const keys = ["tls.crt", "tls.key", "ca.crt", "ca.key", "next-ca.key"] as const;

/** The authorities as one PEM text. */
export function bundleOf(state: CertState): string {
  return state.authorities.map((authority) => authority.toString()).join("");
}

/** The data that holds a state. A key that must be absent is `undefined`. */
export function encode(state: CertState): SecretData {
  const texts = [state.leaf?.cert, state.leaf?.key, bundleOf(state), state.signer?.key, state.next?.key];
  const data = Object.fromEntries(keys.map((key, index) => [key, texts[index] && toBase64(texts[index])]));
  const time = (at: number | undefined): string | undefined => (at === undefined ? at : new Date(at).toISOString());
  const record = { format, hosts: state.hosts, switchAt: time(state.switchAt), retireAt: time(state.retireAt) };
  return { ...data, "state.json": toBase64(JSON.stringify({ ...record, checksum: checksumOf(data, record) })) };
}

/**
 * Reads a Secret's data. From any but an intact one it saves what it can, looking for lost authorities among those
 * that callers already trust.
 */
export function decode(
  data: SecretData,
  trusted: readonly X509Certificate[],
  wanted: readonly string[],
  now: number,
): DecodedSecret {
  const text = (key: string): string => Buffer.from(data[key] ?? "", "base64").toString();
  const { checksum, ...record } = recordIn(text("state.json"));
  const authorities = certificatesIn(text("ca.crt"));
  const pair = { cert: text("tls.crt"), key: text("tls.key") };

  if (record.format === format && checksum === checksumOf(data, record)) {
    const { hosts, switchAt, retireAt } = record as { hosts: string[]; switchAt?: string; retireAt?: string };
    const state = {
      authorities,
      leaf: pair,
      hosts,
      signer: pairFor(text("ca.key"), authorities),
      next: pairFor(text("next-ca.key"), authorities),
      switchAt: switchAt === undefined ? undefined : Date.parse(switchAt),
      retireAt: retireAt === undefined ? undefined : Date.parse(retireAt),
    };
    return { origin: "intact", state };
  }

  const later = typeof record.format === "number" && record.format > format;
  const signer = pairFor(text("ca.key"), [...authorities, ...trusted]);
  let leaf = problemWith(pair, now) ? undefined : pair;
  if (leaf && !authorities.some((authority) => signs(authority, pair))) {
    const selfSigned = certificatesIn(pair.cert).filter((link) => link.verify(link.publicKey));
    const anchor = [...trusted, ...selfSigned].find((authority) => signs(authority, pair));
    if (anchor) authorities.push(anchor);
    else leaf = undefined;
  }
  if (signer && !authorities.some((authority) => authority.toString() === signer.cert)) {
    authorities.push(...certificatesIn(signer.cert));
  }
  const hosts = wanted.filter((host) => leaf && covers(leaf, host));
  const origin = later ? "later" : leaf && data["state.json"] === undefined ? "foreign" : "damaged";
  // Another tool's authority is trusted, but its key is not ours to sign with.
  return { origin, state: { authorities, leaf, hosts, signer: origin === "damaged" ? signer : undefined } };
}

function recordIn(text: string): Record<string, unknown> {
  try {
    const record: unknown = JSON.parse(text);
    return isFields(record) ? record : {};
  } catch {
    return {};
  }
}

function checksumOf(data: SecretData, record: object): string {
  return digest([keys.map((key) => data[key] ?? ""), record]);
}

/** Text as a Secret or a `caBundle` holds it. */
export function toBase64(text: string): string {
  return Buffer.from(text).toString("base64");
}
