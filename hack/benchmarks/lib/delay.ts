import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";

/** A loopback URL that leads to `url`, with every byte `ms` late in each direction. It lasts as long as this process. */
export async function delayedUrl(url: string, ms: number): Promise<string> {
  const target = new URL(url);
  // Timers of the same length fire in the order in which they were set.
  const forward = (from: Socket, to: Socket): void => {
    from.on("data", (chunk) => setTimeout(() => to.write(chunk), ms));
    from.on("close", () => setTimeout(() => to.destroySoon(), ms)).on("error", () => {});
  };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    forward(near, far);
    forward(far, near);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `${target.protocol}//127.0.0.1:${(server.address() as AddressInfo).port}`;
}
