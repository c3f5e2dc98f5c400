import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const claimMs = 120_000;

/**
 * Finds a loopback port that is free now. It lies below the range that kernels hand to outgoing connections, so it is
 * very likely still free when a server binds it later, or binds it again after a restart. For two minutes no other call
 * returns it, in any process, while this process lives.
 *
 * @example
 * ```ts
 * const args = [`--webhook-port=${await freePort()}`];
 * ```
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 200; attempt++) {
    const port = randomInt(12_000, 32_000);
    // The claim comes first, since trying a port takes it from its claimant for an instant.
    if ((await claim(port)) && (await canBind(port))) return port;
  }
  throw new Error("Cannot listen on any port of 127.0.0.1 between 12000 and 32000; is the loopback interface up?");
}

/** Whether a server could listen on this loopback port now. */
export function canBind(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once("error", () => resolve(false));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}

/** Holds the UDP port of the same number: every process can see that, and it is not in a TCP server's way. */
function claim(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = createSocket("udp4").unref();
    socket.once("error", () => socket.close(() => resolve(false)));
    socket.bind(port, "127.0.0.1", () => {
      void sleep(claimMs, undefined, { ref: false }).then(() => socket.close());
      resolve(true);
    });
  });
}
