// Each test file that imports this has a PostgreSQL server of its own.
import type { InputOf } from "keelson";
import { Secret } from "keelson/kinds";
import type { Harness } from "keelson/testing";
import { escapeIdentifier } from "pg";
import { afterAll } from "vitest";
import { query, startPostgres } from "../demo/postgres.ts";
import { Database, Role } from "../src/kinds.ts";
import { loginOf } from "../src/secrets.ts";
import type { Login } from "../src/server.ts";

export const postgres = await startPostgres();
afterAll(() => postgres[Symbol.asyncDispose]());

export const sql = <Row extends object>(text: string) => query<Row>(postgres.admin, text);

export const adminKey = (t: Harness) => ({ namespace: t.operatorNamespace, name: "postgres-admin" });

/** All that the server has beyond what it began with. */
export async function contents() {
  return {
    roles: await sql<{ name: string }>(
      "SELECT rolname AS name, rolconnlimit AS limit FROM pg_roles WHERE oid >= 16384 ORDER BY 1",
    ),
    databases: await sql<{ name: string }>(
      "SELECT datname AS name, pg_get_userbyid(datdba) AS owner, datconnlimit AS limit FROM pg_database WHERE oid >= 16384 ORDER BY 1",
    ),
  };
}

/** Empties the server, and gives the operator a login. */
export async function prepare(t: Harness, admin: Login = postgres.admin) {
  const { roles, databases } = await contents();
  for (const { name } of databases) await sql(`DROP DATABASE ${escapeIdentifier(name)} WITH (FORCE)`);
  for (const { name } of roles) await sql(`DROP ROLE ${escapeIdentifier(name)}`);
  await t.create(Secret, { metadata: adminKey(t), stringData: admin });
}

type Part<K extends typeof Role | typeof Database> = Partial<InputOf<K>["spec"]>;
export const createRole = (t: Harness, spec?: Part<typeof Role>, name = "app") =>
  t.create(Role, { metadata: { name }, spec: { name, deletionPolicy: "Delete", ...spec } });
export const createDatabase = (t: Harness, spec?: Part<typeof Database>, name = "shop") =>
  t.create(Database, { metadata: { name }, spec: { name, owner: { name: "app" }, deletionPolicy: "Delete", ...spec } });

export const loginIn = async (t: Pick<Harness, "get">, secret: Parameters<Harness["get"]>[1]) =>
  loginOf(await t.get(Secret, secret))!;
export const whoami = async (login: Login) =>
  (await query(login, "SELECT current_user AS role, current_database() AS database"))[0];
