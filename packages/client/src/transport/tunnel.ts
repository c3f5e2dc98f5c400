import { isIP, type Socket } from "node:net";
import { addressOf } from "../config/proxy.ts";

/** Asks a proxy, over a socket that is open to it, to join that socket to `server`. */
export function openTunnel(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const login = proxy.username ? ([proxy.username, proxy.password].map(decodeURIComponent) as Login) : undefined;
  return (proxy.protocol.startsWith("socks") ? socks : httpConnect)(socket, server, login);
}

type Login = [user: string, password: string];

async function httpConnect(socket: Socket, server: URL, login: Login | undefined): Promise<void> {
  const authority = `${server.hostname}:${addressOf(server).port}`;
  const authorization = login
    ? `Proxy-Authorization: Basic ${Buffer.from(login.join(":")).toString("base64")}\r\n`
    : "";
  socket.write(`CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\n${authorization}\r\n`);
  let head = "";
  while (!/\r?\n\r?\n$/.test(head.slice(-4))) {
    if (head.length > 16_384) throw new Error("the proxy's answer is not HTTP");
    head += (await read(socket, 1)).toString("latin1");
  }
  const code = /^HTTP\/1\.\d (\d{3})/.exec(head)?.[1];
  if (!code?.startsWith("2")) throw new Error(`the proxy refused a tunnel${code ? ` with status ${code}` : ""}`);
}

/** RFC 1928, with RFC 1929 for the login. */
async function socks(socket: Socket, server: URL, login: Login | undefined): Promise<void> {
  const counted = (text: string): number[] => [Buffer.byteLength(text), ...Buffer.from(text)];
  const ask = (bytes: number[], answerLength: number): Promise<Buffer> => {
    socket.write(Buffer.from(bytes));
    return read(socket, answerLength);
  };
  const [version, method] = await ask(login ? [5, 2, 0, 2] : [5, 1, 0], 2);
  if (version !== 5) throw new Error("the proxy's answer is not SOCKS5");
  const refusal = method === 2 && login ? (await ask([1, ...login.flatMap(counted)], 2))[1] : method;
  if (refusal !== 0) throw new Error("the proxy refused the login");

  const { host, port } = addressOf(server);
  const address = isIP(host) === 4 ? [1, ...host.split(".").map(Number)] : [3, ...counted(host)];
  const [, code, , type] = await ask([5, 1, 0, ...address, port >> 8, port & 255], 4);
  if (code !== 0) throw new Error(`the proxy refused a tunnel with SOCKS code ${code}`);
  const boundLength = type === 1 ? 4 : type === 4 ? 16 : (await read(socket, 1))[0]!;
  await read(socket, boundLength + 2);
}

async function read(socket: Socket, length: number): Promise<Buffer> {
  for (;;) {
    const bytes = socket.read(length) as Buffer | null;
    if (bytes?.length === length) return bytes;
    if (bytes || socket.destroyed) throw socket.errored ?? new Error("the proxy closed the connection");
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        socket.off("readable", wake).off("close", wake);
        resolve();
      };
      socket.on("readable", wake).on("close", wake);
    });
  }
}
