/** Where to listen. Without a host, on every interface. */
export interface BindAddress {
  readonly host?: string;
  readonly port: number;
}

/** Reads `:8081`, `host:8081` or `[::1]:8081`. Gives `undefined` for `0` and the empty string, which mean off. */
export function parseAddress(address: string): BindAddress | undefined {
  if (address === "0" || address === "") return undefined;
  const match = /^(?:\[([^\]]+)\]|([^:\s/]*)):(\d{1,5})$/.exec(address);
  if (!match || Number(match[3]) > 65_535) {
    throw new Error(`${JSON.stringify(address)} is not an address. Write :PORT or HOST:PORT, or 0 for off`);
  }
  return { host: match[1] || match[2] || undefined, port: Number(match[3]) };
}
