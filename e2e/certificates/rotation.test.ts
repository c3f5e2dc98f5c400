import { expect, onTestFailed, test } from "vitest";
import { until } from "../../packages/controlplane/test/support.ts";
import { certificatesIn, installOperator } from "../fixtures/certificates.ts";

test("no request fails while three replicas renew their certificate and CA and are restarted in turn", async () => {
  // Time is real here: a renewal, RSA key and all, has a little under half of `lifetime` to reach every replica.
  const lifetime = 30_000;
  const operator = await installOperator({ lifetime, caLifetime: 2 * lifetime + 2000, settleTime: "2s" });
  onTestFailed(() =>
    console.error(operator.logs.filter((line) => /certificate|caBundle|event loop/.test(line)).join("")),
  );
  // As in a cluster, a replica goes on serving for a while, since callers that chose it may still be connecting.
  const start = async () => (await operator.start({ shutdownDelay: "1s" })).join();
  const replicas = await Promise.all([0, 1, 2].map(start));
  await operator.admitting();

  const failures: string[] = [];
  const leaves = new Set<string>();
  const signers = new Set<string>();
  let [requests, restarts, finished] = [0, 0, false];
  const traffic = (async () => {
    while (!finished) {
      const batch = [0, 1, 2].map(() => operator.write().catch((error: Error) => void failures.push(error.message)));
      requests += (await Promise.all(batch)).length;
      // A connection that is kept would hide a wrong caBundle.
      await operator.service.closeConnections();
    }
  })();
  const observe = async () => {
    const served = await replicas[(restarts + 1) % 3]!.serving();
    const signer = certificatesIn((await operator.bundles())[0]).find((ca) => served.verify(ca.publicKey));
    leaves.add(served.serialNumber);
    if (signer) signers.add(signer.serialNumber);
    else failures.push(`no caBundle vouches for ${served.serialNumber}`);
  };

  try {
    for (let round = 1; round <= 2; round++) {
      for (let replica = 0; replica < 3; replica++) {
        const seen = leaves.size;
        await until(() => observe().then(() => leaves.size > seen), { timeout: 3 * lifetime });
        const old = replicas[replica]!;
        replicas[replica] = await start();
        await old.stop();
        restarts++;
      }
      const enough = () => leaves.size > 5 * round && signers.size > 2 * round;
      await until(() => observe().then(enough), { timeout: 10 * lifetime });
    }
  } finally {
    finished = true;
    await traffic;
  }

  expect(failures).toEqual([]);
  expect(operator.service.connections).toBeGreaterThanOrEqual(requests / 3);
  expect(requests).toBeGreaterThan(100);
  expect(operator.logs.filter((line) => /"level":"error"|PRIVATE KEY/.test(line))).toEqual([]);
  // Expired authorities leave the bundle.
  expect(certificatesIn((await operator.bundles())[0]).length).toBeLessThanOrEqual(2);
  console.log({ requests, restarts, leaves: leaves.size, signers: signers.size });
});
