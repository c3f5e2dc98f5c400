import { randomInt } from "node:crypto";
import { createServer } from "node:net";

/**
 * Finds a loopback port that is free now. It lies below the range that kernels hand to outgoing connections, so it is
 * very likely still free when a server binds it later, or binds it again after a restart.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 200; attempt++) {
    const port = randomInt(12_000, 32_000);
    if (await canBind(port)) return port;
  }
  throw new Error("Cannot listen on any port of 127.0.0.1 between 12000 and 32000; is the loopback interface up?");
}

function canBind(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once("error", () => resolve(false));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}
