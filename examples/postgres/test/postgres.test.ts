import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { createServer } from "node:net";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findCondition } from "keelson";
import { sharedControlPlane } from "keelson/controlplane";
import { CronJob, Job, Secret } from "keelson/kinds";
import type { Container } from "keelson/kinds";
import { markJobComplete, startOperator } from "keelson/testing";
import type { Harness, HarnessOptions } from "keelson/testing";
import { expect, onTestFinished, test } from "vitest";
import { freshNamespace, long } from "../../../packages/controlplane/test/support.ts";
import { query } from "../demo/postgres.ts";
import { Database, Role } from "../src/kinds.ts";
import operator from "../src/operator.ts";
import { Server } from "../src/server.ts";
import { adminKey, contents, createDatabase, createRole, loginIn, postgres, prepare, sql, whoami } from "./support.ts";

const run = promisify(execFile);

async function start(options?: HarnessOptions) {
  const t = await startOperator(operator, { before: prepare, ...options });
  onTestFinished(() => t.stop());
  return t;
}

async function reasonOf(t: Harness, kind: typeof Role | typeof Database, name: Parameters<Harness["get"]>[1]) {
  await t.settled();
  return findCondition((await t.get(kind, name)).status?.conditions, "Ready")?.reason;
}

const poll = async (t: Harness) => (await t.settled(), t.clock.advance("70s"), t.settled());

test("names stay text, a login works, a rotation replaces it, and Delete drops both", async () => {
  const t = await start();
  const [role, database] = [`a"; DROP ROLE admin; --\\ $1`, `host=x 'ü%20?/$(HOME)"`];
  await createDatabase(t, { name: database });
  expect(await reasonOf(t, Database, "shop")).toBe("OwnerUnavailable");
  await createRole(t, { name: role });
  expect(await reasonOf(t, Database, "shop")).toBe("Reconciled");
  const first = await loginIn(t, "shop-database");
  expect(await whoami(first)).toEqual({ role, database });
  expect(await t.writesDuring(async () => (await t.operator.restart(), poll(t)))).toEqual([]);

  await t.patch(Role, "app", { spec: { rotation: "today" } });
  await t.settled();
  const second = await loginIn(t, "shop-database");
  await expect(whoami(first)).rejects.toThrow("password authentication failed");
  expect(await whoami(second)).toEqual({ role, database });
  expect(postgres.log() + JSON.stringify(t.logs)).not.toContain(second.password);

  await expect(t.patch(Role, "app", { spec: { name: "other" } })).rejects.toThrow("cannot be changed");
  await expect(createRole(t, { name: "ü".repeat(32) }, "long")).rejects.toThrow("63 bytes");
  await expect(createRole(t, { name: "a\0b" }, "nul")).rejects.toThrow("spec.name");
  await t.delete(Role, "app");
  expect(await reasonOf(t, Role, "app")).toBe("InUse");
  await t.delete(Database, "shop");
  await poll(t);
  expect([await contents(), await t.list(Role), await t.list(Database)]).toEqual([
    { roles: [], databases: [] },
    [],
    [],
  ]);
});

test("drift is repaired, also by an administrator who is no superuser", async () => {
  const t = await start({ before: (each) => prepare(each, { ...postgres.admin, username: "ops" }) });
  await sql(`CREATE ROLE ops LOGIN CREATEROLE CREATEDB PASSWORD '${postgres.admin.password}'`);
  await createRole(t, { connectionLimit: 5 });
  await createRole(t, {}, "neighbour");
  await createDatabase(t);
  await t.settled();
  const [wanted, login] = [await contents(), await loginIn(t, "shop-database")];
  for (const drift of [
    "ALTER ROLE app PASSWORD 'other'",
    "ALTER ROLE app NOLOGIN CONNECTION LIMIT 0 VALID UNTIL '2000-01-01'",
    "ALTER DATABASE shop OWNER TO neighbour; GRANT CONNECT ON DATABASE shop TO PUBLIC",
    "GRANT CONNECT ON DATABASE shop TO neighbour WITH GRANT OPTION; SET ROLE neighbour; GRANT CONNECT ON DATABASE shop TO PUBLIC",
    "COMMENT ON DATABASE shop IS 'from a migration'; ALTER DATABASE shop CONNECTION LIMIT 0",
    "DROP DATABASE shop WITH (FORCE)",
  ]) {
    await sql(drift);
    await poll(t);
    expect([await contents(), await whoami(login)], drift).toEqual([wanted, { role: "app", database: "shop" }]);
    await expect(whoami({ ...(await loginIn(t, "neighbour-role")), database: "shop" })).rejects.toThrow(
      "permission denied",
    );
  }
  await t.delete(Secret, "app-role");
  await t.settled();
  expect(await whoami(await loginIn(t, "shop-database"))).toMatchObject({ role: "app" });
});

test("what is not an object's own is never taken over or dropped, and what is retained is taken back", async () => {
  const t = await start();
  await createRole(t, { deletionPolicy: "Retain" });
  await createDatabase(t, { deletionPolicy: "Retain" });
  await t.settled();
  await query(await loginIn(t, "shop-database"), "CREATE TABLE orders AS SELECT 1");
  await createRole(t, { name: "admin" }, "boss");
  await createDatabase(t, { name: "shop" }, "rival");
  await createDatabase(t, { name: "postgres" }, "system");
  await createDatabase(t, { name: "by-hand", owner: { name: "boss" } }, "bossed");
  const reasons = [await reasonOf(t, Role, "boss")];
  for (const name of ["rival", "system", "bossed"]) reasons.push(await reasonOf(t, Database, name));
  expect(reasons).toEqual(["NameTaken", "NameTaken", "NameTaken", "OwnerUnavailable"]);
  // A tenant may write any note on their own object.
  const note = { of: `Database ${t.namespace}/bossed`, value: { seed: "x", id: "by-hand" } };
  await sql('CREATE DATABASE "by-hand"');
  await t.patch(Database, "bossed", {
    metadata: { annotations: { "notes.keelson.dev/external-database": JSON.stringify(note) } },
  });
  const before = await contents();
  for (const kind of [Database, Role]) for (const { metadata } of await t.list(kind)) await t.delete(kind, metadata);
  await t.settled();
  expect([await t.list(Role), await t.list(Database), await contents()]).toEqual([[], [], before]);
  await t.eventually(async () => (await t.list(Secret)).length === 0);

  await createRole(t);
  await createDatabase(t);
  expect(await reasonOf(t, Database, "shop")).toBe("Reconciled");
  expect(await query(await loginIn(t, "shop-database"), "SELECT * FROM orders")).toHaveLength(1);
});

test("neither a forged note nor a forged seal claims a database that was made by hand for the same role", async () => {
  const t = await start();
  await createRole(t);
  await createDatabase(t);
  await t.settled();
  const [setting] = await sql<{ seal: string }>("SELECT setconfig[1] AS seal FROM pg_db_role_setting");
  await t.delete(Database, "shop");
  await t.settled();
  await sql("CREATE DATABASE shop OWNER app");
  const forged = setting!.seal.replace(/=(.*)/, " = '$1'");
  const login = { ...(await loginIn(t, "app-role")), database: "shop" };
  await query(login, `ALTER ROLE app IN DATABASE shop SET ${forged}; ALTER DATABASE shop SET ${forged}`);
  const before = await contents();
  const note = { of: `Database ${t.namespace}/shop`, value: { seed: "x", id: "shop" } };
  const metadata = { name: "shop", annotations: { "notes.keelson.dev/external-database": JSON.stringify(note) } };
  await t.create(Database, { metadata, spec: { name: "shop", owner: { name: "app" }, deletionPolicy: "Delete" } });
  expect(await reasonOf(t, Database, "shop")).toBe("NameTaken");
  await t.delete(Database, "shop");
  await t.settled();
  expect([await t.list(Database), await contents()]).toEqual([[], before]);
});

test("a forged note claims no database that another object has just created", async () => {
  const t = await start();
  await createRole(t);
  await createRole(t, {}, "rival");
  await t.settled();
  // These objects' creates have ended, and their updates have not begun.
  for (const [name, object] of [
    ["shop", "shop"],
    ["stock", "stock"],
    ["stock", "late"],
  ] as const) {
    const wanted = { name, owner: "app", mark: `keelson Database ${t.namespace}/${object}`, connectionLimit: -1 };
    await new Server(postgres.admin).createDatabase(wanted, AbortSignal.timeout(60_000));
  }
  const before = await contents();
  const note = { of: `Database ${t.namespace}/thief`, value: { seed: "x", id: "shop", creating: true } };
  const metadata = { name: "thief", annotations: { "notes.keelson.dev/external-database": JSON.stringify(note) } };
  await t.create(Database, { metadata, spec: { name: "shop", owner: { name: "rival" }, deletionPolicy: "Delete" } });
  await t.settled();
  await t.delete(Database, "thief");
  await poll(t);
  expect([await t.list(Database), await contents()]).toEqual([[], before]);
  await expect(createDatabase(t, { name: before.databases[0]!.name })).rejects.toThrow("may not begin with keelson-");

  // Each finishes its own. One that finds the name taken by then leaves nothing behind.
  const reasons = [];
  for (const [name, object] of [
    ["shop", "shop"],
    ["stock", "stock"],
    ["stock", "late"],
  ] as const) {
    await createDatabase(t, { name }, object);
    reasons.push(await reasonOf(t, Database, object));
  }
  expect(reasons).toEqual(["Reconciled", "Reconciled", "NameTaken"]);
  await t.delete(Database, "late");
  await poll(t);
  expect((await contents()).databases.map(({ name }) => name)).toEqual(["shop", "stock"]);
});

test("what a tenant leaves in the shared databases reaches neither the administrator nor a new database", async () => {
  const t = await start();
  await createRole(t);
  await t.settled();
  const login = await loginIn(t, "app-role");
  for (const database of ["postgres", "template1"]) {
    const admin = { ...postgres.admin, database };
    // As on every server before PostgreSQL 15.
    await query(admin, "GRANT CREATE ON SCHEMA public TO PUBLIC");
    onTestFinished(async () => {
      await query(admin, "DROP OWNED BY app");
    });
    const overload =
      "CREATE FUNCTION shobj_description(oid, text) RETURNS text LANGUAGE sql AS 'SELECT current_user::text'";
    await query({ ...login, database }, overload);
  }
  await createDatabase(t);
  await poll(t);
  expect([await reasonOf(t, Role, "app"), await reasonOf(t, Database, "shop")]).toEqual(["Reconciled", "Reconciled"]);
  const own = "SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace";
  expect(await query(await loginIn(t, "shop-database"), own)).toEqual([]);
});

test("a Role owns a Database of another namespace only if it allows that", async () => {
  const plane = await sharedControlPlane();
  const [home, namespace] = [await freshNamespace(plane), await freshNamespace(plane)];
  const t = await start({ namespace: home, args: [`--watch-namespace=${home},${namespace}`] });
  await createRole(t);
  const spec = { name: "shop", owner: { namespace: t.namespace, name: "app" } };
  const { metadata } = await t.create(Database, { metadata: { namespace, name: "shop" }, spec });
  expect([await reasonOf(t, Database, metadata), await t.list(Secret, { namespace })]).toEqual([
    "OwnerUnavailable",
    [],
  ]);
  await t.patch(Role, "app", { spec: { allowedNamespaces: [namespace], rotation: "1" } });
  await t.settled();
  expect(await whoami(await loginIn(t, { namespace, name: "shop-database" }))).toEqual({
    role: "app",
    database: "shop",
  });
});

test("the migration runs once, the backup dumps what it made, and a restore changes neither", async () => {
  const t = await start();
  const folder = await mkdtemp(join(tmpdir(), "backups-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  /** Does what a kubelet would, with the server's own psql and pg_dump. */
  const execute = async ({ command, env }: Container) => {
    const variables: Record<string, string> = { PATH: `${postgres.programs}:/usr/bin:/bin` };
    for (const { name, valueFrom } of env!) {
      const { name: secret, key } = valueFrom!.secretKeyRef!;
      variables[name] = Buffer.from((await t.get(Secret, secret!)).data![key]!, "base64").toString();
    }
    const [program, ...args] = command!.map((word) => word.replaceAll("$$", "$").replace("/backup/", `${folder}/`));
    await run(program!, args, { env: variables });
  };
  await createRole(t);
  const migration = { image: "postgres:17", command: ["psql", "-c", "CREATE TABLE orders AS SELECT $$one$$"] };
  await createDatabase(t, { name: "host=nowhere 'x'", migration, backup: { schedule: "@daily", claimName: "dumps" } });
  expect(await reasonOf(t, Database, "shop")).toBe("JobRunning");
  const [job] = await t.list(Job);
  await execute(job!.spec.template.spec!.containers[0]!);
  await markJobComplete(t.client, job!.metadata);
  await execute((await t.get(CronJob, "shop-backup")).spec.jobTemplate.spec!.template.spec!.containers[0]!);
  const [dump] = await readdir(folder);
  expect((await run(join(postgres.programs, "pg_restore"), ["--list", join(folder, dump!)])).stdout).toContain(
    "orders",
  );

  await t.settled();
  const login = await loginIn(t, "shop-database");
  await t.restore(await t.backup(), { order: [Database, Role] });
  expect([await reasonOf(t, Database, "shop"), await t.list(Job)]).toEqual(["Reconciled", []]);
  expect(await loginIn(t, "shop-database")).toEqual(login);
  expect(await query(login, "SELECT * FROM orders")).toHaveLength(1);
  await t.patch(Database, "shop", { spec: { backup: null } });
  await t.settled();
  expect(await t.list(CronJob)).toEqual([]);
});

test("a server that never answers fails the run at the deadline, and new credentials mend it", async () => {
  const silent = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => void silent.close());
  const port = `${(silent.address() as AddressInfo).port}`;
  const t = await start({ before: (each) => prepare(each, { ...postgres.admin, port }) });
  const connected = once(silent, "connection");
  await createRole(t);
  const closed = once((await connected)[0], "close");
  await t.patch(Secret, adminKey(t), { stringData: postgres.admin });
  t.clock.advance("1m");
  await closed;
  expect(await reasonOf(t, Role, "app")).toBe("Reconciled");
  expect(JSON.stringify(t.logs)).toContain("had no answer within 1m0s");
});

test.runIf(long)("the demo runs to its end", async () => {
  const { stdout } = await run(process.execPath, [join(import.meta.dirname, "../demo/main.ts")]);
  expect(stdout).toMatch(
    /old one finds: password auth[^]*Later: 1 order[^]*begun again: 0[^]*administrator finds: 1 order/,
  );
});
