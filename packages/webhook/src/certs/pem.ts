import { createPrivateKey, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext } from "node:tls";
import type { KeyPair } from "@keelson/manager";

/** Every certificate in some PEM text that can be read. */
export function certificatesIn(text: string | undefined): X509Certificate[] {
  return (text?.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

/** When a certificate expires, in milliseconds since the epoch. */
export function expiryOf(certificate: X509Certificate | KeyPair): number {
  return Date.parse(
    (certificate instanceof X509Certificate ? certificate : new X509Certificate(certificate.cert)).validTo,
  );
}

/** Why a pair cannot be served now, if it cannot. The text holds nothing of the key. */
export function problemWith(pair: KeyPair, now: number): string | undefined {
  const chain = certificatesIn(pair.cert);
  const [leaf] = chain;
  if (!leaf || chain.length < pair.cert.split("-----BEGIN CERT").length - 1) {
    return "the certificate is incomplete or not PEM";
  }
  try {
    if (!leaf.checkPrivateKey(createPrivateKey(pair.key))) return "the key does not belong to the certificate";
  } catch {
    return "the key is incomplete or not PEM";
  }
  try {
    createSecureContext(pair);
  } catch (error) {
    return `TLS refuses the pair (${(error as Error).message})`;
  }
  return expiryOf(leaf) <= now ? `the certificate expired on ${leaf.validTo}` : undefined;
}

/** The pair that a private key makes with one of some certificates, if any. */
export function pairFor(key: string | undefined, certificates: readonly X509Certificate[]): KeyPair | undefined {
  if (!key) return undefined;
  try {
    const parsed = createPrivateKey(key);
    const found = certificates.find((certificate) => certificate.checkPrivateKey(parsed));
    return found && { cert: found.toString(), key };
  } catch {
    return undefined;
  }
}

/** Whether trusting `authority` is enough to trust the chain in `pair`. */
export function signs(authority: X509Certificate, pair: KeyPair): boolean {
  return certificatesIn(pair.cert).some((link) => link.raw.equals(authority.raw) || link.verify(authority.publicKey));
}

/** Whether a certificate is good for a host, by its alternative names alone, as Go decides it. */
export function covers(pair: KeyPair, host: string): boolean {
  const certificate = new X509Certificate(pair.cert);
  return Boolean(isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: "never" }));
}
