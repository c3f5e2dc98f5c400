// Issues the certificates of the webhook server. node-forge is loaded only when the first one is needed.
import { createHash, generateKeyPair, randomBytes, sign } from "node:crypto";
import { isIP } from "node:net";
import { promisify } from "node:util";
import type { asn1, pki } from "node-forge";

/** A certificate and its private key, both PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** What to certify. */
export interface CertificateRequest {
  /** Cut to the 64 characters that X.509 allows. Clients go by `hosts`. */
  readonly commonName: string;
  /** Make a certificate authority rather than a serving certificate. */
  readonly ca?: boolean;
  /** The DNS names and IP addresses that it is good for. */
  readonly hosts?: readonly string[];
  /** Milliseconds since the epoch. A certificate holds whole seconds, so both are rounded down. */
  readonly notBefore: number;
  readonly notAfter: number;
  /** An authority that this function made. Without one the certificate signs itself. */
  readonly issuer?: KeyPair;
}

/** Makes an RSA-2048 key, off the event loop, and a certificate for it. */
export async function issueCertificate(request: CertificateRequest): Promise<KeyPair> {
  const { commonName, ca = false, hosts = [], issuer } = request;
  const [{ default: forge }, { publicKey, privateKey }] = await Promise.all([
    import("node-forge"),
    promisify(generateKeyPair)("rsa", {
      modulusLength: 2048,
      publicKeyEncoding: { type: "spki", format: "pem" },
      privateKeyEncoding: { type: "pkcs8", format: "pem" },
    }),
  ]);
  const der = (value: asn1.Asn1): Buffer => Buffer.from(forge.asn1.toDer(value).getBytes(), "binary");

  const cert = forge.pki.createCertificate();
  cert.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // A serial must be positive and have no leading zero byte.
  cert.serialNumber = `40${randomBytes(15).toString("hex")}`;
  cert.validity.notBefore = new Date(request.notBefore);
  cert.validity.notAfter = new Date(request.notAfter);
  // The typings give valueTagClass the wrong enum: forge takes a string type here.
  const valueTagClass: number = forge.asn1.Type.UTF8;
  cert.setSubject([{ name: "commonName", value: commonName.slice(0, 64), valueTagClass }]);
  const signer = issuer ? forge.pki.certificateFromPem(issuer.cert) : cert;
  cert.setIssuer(signer.subject.attributes);

  // Key identifiers let a client choose between two authorities of one name, as it must during a rotation.
  const keyIdentifier = createHash("sha1")
    .update(der(forge.pki.publicKeyToRSAPublicKey(signer.publicKey) as asn1.Asn1))
    .digest("binary");
  const altNames = hosts.map((host) => {
    const ip = host.replace(/^\[(.*)\]$/, "$1");
    return isIP(ip) ? { type: 7, ip } : { type: 2, value: host };
  });
  cert.setExtensions([
    { name: "basicConstraints", critical: true, cA: ca },
    { name: "keyUsage", critical: true, digitalSignature: true, keyEncipherment: !ca, keyCertSign: ca },
    { name: "subjectKeyIdentifier" },
    { name: "authorityKeyIdentifier", keyIdentifier },
    ...(ca ? [] : [{ name: "extKeyUsage", serverAuth: true }]),
    ...(altNames.length > 0 ? [{ name: "subjectAltName", altNames }] : []),
  ]);

  // forge's own RSA is JavaScript, and would block the event loop a dozen times as long.
  const nativeKey = {
    sign: () => sign("sha256", der(cert.tbsCertificate), issuer?.key ?? privateKey).toString("binary"),
  };
  cert.sign(nativeKey as unknown as pki.rsa.PrivateKey, forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(cert).replaceAll("\r\n", "\n"), key: privateKey };
}
