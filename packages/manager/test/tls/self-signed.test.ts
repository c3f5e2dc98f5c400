import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { connect, createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { selfSigned } from "../../src/tls/self-signed.ts";

test("a client that trusts the certificate accepts it for loopback", async () => {
  const pair = selfSigned(Date.now());
  const server = createServer(pair, (socket) => socket.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const socket = connect({ host: "127.0.0.1", port: (server.address() as AddressInfo).port, ca: pair.cert });
  await once(socket, "secureConnect");
  expect(socket.getPeerCertificate().nistCurve).toBe("P-256");
  socket.destroy();

  const certificate = new X509Certificate(pair.cert);
  expect(certificate.verify(certificate.publicKey)).toBe(true);
  expect([certificate.checkHost("localhost"), certificate.checkIP("::1")]).toEqual(["localhost", "::1"]);
});

test("its validity may reach past 2050", () => {
  const { validFromDate, validToDate } = new X509Certificate(selfSigned(Date.UTC(2045, 0, 2)).cert);
  expect([validFromDate.getUTCFullYear(), validToDate.getUTCFullYear()]).toEqual([2045, 2054]);
});
