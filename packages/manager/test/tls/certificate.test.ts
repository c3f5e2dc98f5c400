import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { issueCertificate } from "../../src/tls/certificate.ts";

test("a leaf has the names and lifetime asked for, and tells its authority from a namesake", async () => {
  const validity = { notBefore: Date.UTC(2049, 11, 31, 23, 59, 58), notAfter: Date.UTC(2050, 0, 1, 0, 0, 1) };
  const authority = { commonName: `ca_${"x".repeat(80)}`, ca: true, ...validity };
  const [issuer, namesake] = await Promise.all([issueCertificate(authority), issueCertificate(authority)]);
  const pair = await issueCertificate({
    commonName: "web",
    hosts: ["web.ns.svc", "127.0.0.1", "[::1]"],
    issuer,
    ...validity,
  });

  const [leaf, ca] = [new X509Certificate(pair.cert), new X509Certificate(issuer.cert)];
  expect([ca.ca, leaf.ca]).toEqual([true, false]);
  expect(leaf.checkIssued(ca) && leaf.verify(ca.publicKey)).toBe(true);
  expect(leaf.checkIssued(new X509Certificate(namesake.cert))).toBe(false);
  expect(leaf.checkPrivateKey(createPrivateKey(pair.key))).toBe(true);
  expect([leaf.checkHost("web.ns.svc"), leaf.checkIP("127.0.0.1"), leaf.checkIP("::1")]).toEqual([
    "web.ns.svc",
    "127.0.0.1",
    "::1",
  ]);
  expect([+leaf.validFromDate, +leaf.validToDate]).toEqual([validity.notBefore, validity.notAfter]);
});
