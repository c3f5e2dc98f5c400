// Every start makes this certificate, so it takes a key that is quick to make, and no library: node-forge has no
// elliptic curves.
import { generateKeyPairSync, randomBytes, sign } from "node:crypto";
import type { KeyPair } from "./certificate.ts";

const day = 86_400_000;

/** One DER value. A string is hexadecimal. */
function der(tag: number, ...parts: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part, "hex") : part)));
  const { length } = body;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (hex: string): Buffer => der(0x06, hex);
const extension = (id: string, value: Buffer): Buffer => sequence(oid(id), der(0x04, value));

/** RFC 5280 has two digits for a year before 2050, and four from then on. */
function time(milliseconds: number): Buffer {
  const text = new Date(milliseconds).toISOString().replaceAll(/[-:T]|\.\d+/g, "");
  return text < "2050" ? der(0x17, Buffer.from(text.slice(2))) : der(0x18, Buffer.from(text));
}

/** A self-signed P-256 certificate for localhost. It lives only as long as the process, and outlasts any process. */
export function selfSigned(now: number): KeyPair {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSha256 = sequence(oid("2a8648ce3d040302"));
  const localhost = Buffer.from("localhost");
  const commonName = sequence(der(0x31, sequence(oid("550403"), der(0x0c, localhost))));
  const version3 = der(0xa0, der(0x02, "02"));
  // A serial must be positive and have no leading zero byte.
  const serial = der(0x02, "40", randomBytes(15));
  const loopback = [der(0x82, localhost), der(0x87, "7f000001"), der(0x87, "1".padStart(32, "0"))];
  const altNames = extension("551d11", sequence(...loopback));
  const serverAuth = extension("551d25", sequence(oid("2b06010505070301")));
  const signed = sequence(
    version3,
    serial,
    ecdsaWithSha256,
    commonName,
    sequence(time(Math.max(0, now - day)), time(now + 3650 * day)),
    commonName,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(altNames, serverAuth)),
  );
  const certificate = sequence(signed, ecdsaWithSha256, der(0x03, "00", sign("sha256", signed, privateKey)));
  const lines = certificate.toString("base64").replaceAll(/.{1,64}/g, "$&\n");
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}
