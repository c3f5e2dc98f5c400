import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { freePort } from "../../src/host/ports.ts";

// Drawn independently, 400 of 20,000 ports repeat one in 98 of 100 runs.
test("a port that nobody has bound yet is not handed out again, here or in another process", async () => {
  const here = await Promise.all(Array.from({ length: 200 }, freePort));
  const program = `
    const { freePort } = await import(process.argv[1]);
    console.log(JSON.stringify(await Promise.all(Array.from({ length: 200 }, freePort))));
  `;
  const source = new URL("../../src/host/ports.ts", import.meta.url).href;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, source]);
  expect(new Set([...here, ...JSON.parse(stdout)]).size).toBe(400);
});

test("a server can bind the port", async () => {
  const port = await freePort();
  await using server = createServer().listen(port, "127.0.0.1");
  await once(server, "listening");
  expect(server.address()).toMatchObject({ port });
});
