import { generateKeyPair, randomBytes } from "node:crypto";
import { promisify } from "node:util";
import type { pki } from "node-forge";

/** A certificate and its private key, both PEM. */
export interface KeyPair {
  /** The certificate. */
  readonly cert: string;
  /** The private key. */
  readonly key: string;
}

const DAY = 86_400_000;

/** A new RSA key, PEM. */
export function newKey(): Promise<{ publicKey: string; privateKey: string }> {
  return promisify(generateKeyPair)("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  });
}

/** A new self-signed certificate authority. */
export function newAuthority(): Promise<KeyPair> {
  return issue(
    undefined,
    [["commonName", "keelson-control-plane"]],
    [
      { name: "basicConstraints", cA: true, critical: true },
      { name: "keyUsage", keyCertSign: true, digitalSignature: true, critical: true },
    ],
  );
}

/** A certificate for servers on loopback. It also serves them as a client certificate, which etcd needs. */
export function newServingCertificate(authority: KeyPair, host = "localhost"): Promise<KeyPair> {
  const altNames = [
    { type: 2, value: host },
    { type: 7, ip: "127.0.0.1" },
    { type: 7, ip: "::1" },
    { type: 7, ip: "10.96.0.1" }, // The Service kubernetes, by which Pods reach the API server.
  ];
  return issue(
    authority,
    [["commonName", host]],
    [
      { name: "extKeyUsage", serverAuth: true, clientAuth: true },
      { name: "subjectAltName", altNames },
    ],
  );
}

/** A certificate that the API server takes for this user and these groups. */
export function newClientCertificate(authority: KeyPair, user: string, groups: readonly string[]): Promise<KeyPair> {
  return issue(
    authority,
    [...groups.map((group): Attribute => ["organizationName", group]), ["commonName", user]],
    [{ name: "extKeyUsage", clientAuth: true }],
  );
}

type Attribute = [name: string, value: string];

async function issue(issuer: KeyPair | undefined, subject: Attribute[], extensions: object[]): Promise<KeyPair> {
  const [{ default: forge }, { publicKey, privateKey }] = await Promise.all([import("node-forge"), newKey()]);
  const cert = forge.pki.createCertificate();
  cert.publicKey = forge.pki.publicKeyFromPem(publicKey);
  cert.serialNumber = `01${randomBytes(15).toString("hex")}`;
  cert.validity.notBefore = new Date(Date.now() - DAY);
  cert.validity.notAfter = new Date(Date.now() + 365 * DAY);
  // The typings give valueTagClass the wrong enum: forge takes a string type here.
  const valueTagClass: number = forge.asn1.Type.UTF8;
  cert.setSubject(subject.map(([name, value]): pki.CertificateField => ({ name, value, valueTagClass })));
  cert.setIssuer((issuer ? forge.pki.certificateFromPem(issuer.cert) : cert).subject.attributes);
  cert.setExtensions(extensions);
  cert.sign(forge.pki.privateKeyFromPem(issuer?.key ?? privateKey), forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(cert), key: privateKey };
}
