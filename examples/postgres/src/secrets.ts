import { formatKey, ownNamespace, waiting } from "keelson";
import type { Context, Outcome, Reads } from "keelson";
import { Secret } from "keelson/kinds";
import { Server } from "./server.ts";
import type { Login } from "./server.ts";

const adminName = "postgres-admin";

/** Where the administrator's login is. */
export const adminSecret = { namespace: ownNamespace, names: [adminName] } as const;

/** A Secret's login, if it has all of one. */
export function loginOf(secret: Secret | undefined): Login | undefined {
  const entries = Object.entries(secret?.data ?? {}).map(([key, value]) => [
    key,
    Buffer.from(value, "base64").toString(),
  ]);
  const { host, port = "5432", username, password, database } = Object.fromEntries(entries) as Partial<Login>;
  return host && username && password ? { host, port, username, password, database } : undefined;
}

/** The server that the administrator's Secret names. The run is repeated when that changes. */
export async function serverOf(ctx: Context<Reads<typeof Secret>>): Promise<Server | Outcome> {
  const key = { namespace: ctx.operator.namespace, name: adminName };
  const admin = loginOf(await ctx.get(Secret, key));
  if (admin) return new Server(admin);
  return waiting(
    "NoServer",
    `An administrator has yet to put a host, username and password in the Secret ${formatKey(key)}`,
  );
}
