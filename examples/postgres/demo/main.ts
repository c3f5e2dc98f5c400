// Shows the operator at work, on a local control plane and a PostgreSQL server of its own.
import assert from "node:assert/strict";
import { join } from "node:path";
import { findCondition } from "keelson";
import { readManifests } from "keelson/client";
import { CronJob, Job, Secret } from "keelson/kinds";
import { markJobComplete, startOperator } from "keelson/testing";
import { Database, Role } from "../src/kinds.ts";
import operator from "../src/operator.ts";
import { loginOf } from "../src/secrets.ts";
import type { Login } from "../src/server.ts";
import { query, startPostgres } from "./postgres.ts";

const say = (text: string): void => console.log(`  ${text}`);
const login = async (): Promise<Login> => loginOf(await t.get(Secret, "shop-database"))!;
const orders = (as: Login): Promise<string> =>
  query(as, "SELECT * FROM orders").then(
    (rows) => `${rows.length} order`,
    (error: Error) => error.message,
  );
async function status(): Promise<string> {
  await t.settled();
  const {
    status: ready,
    reason,
    message,
  } = findCondition((await t.get(Database, "shop")).status?.conditions, "Ready")!;
  return `Ready=${ready} ${reason} ${message}`;
}

console.log("Starting PostgreSQL, etcd and kube-apiserver");
const postgres = await startPostgres();
const t = await startOperator(operator);
try {
  console.log("A Role and a Database wait for the administrator's Secret");
  await t.install(...(await readManifests(join(import.meta.dirname, "../samples"))));
  say(await status());

  console.log("With it they are made, and the migration begins");
  await t.create(Secret, {
    metadata: { namespace: t.operatorNamespace, name: "postgres-admin" },
    stringData: postgres.admin,
  });
  say(await status());
  const first = await login();
  // No container runs on this control plane, so the demo does the Job's work.
  await query(first, "CREATE TABLE orders AS SELECT 1 AS id");
  await markJobComplete(t.client, (await t.list(Job))[0]!.metadata);
  say(await status());
  say(`The Secret's login finds: ${await orders(first)}`);
  say(`Backups run at: ${(await t.get(CronJob, "shop-backup")).spec.schedule}`);

  console.log("A rotation gives a new password");
  await t.patch(Role, "shop", { spec: { rotation: "2" } });
  await t.settled();
  const second = await login();
  say(`The old one finds: ${await orders(first)}`);
  say(`The new one finds: ${await orders(second)}`);

  console.log("Someone locks the role by hand, and a minute later that is mended");
  await query(postgres.admin, "ALTER ROLE shop NOLOGIN PASSWORD 'another'");
  say(`Now:   ${await orders(second)}`);
  t.clock.advance("70s");
  await t.settled();
  say(`Later: ${await orders(second)}`);

  console.log("The cluster is lost, and restored from a backup with the Database and the Role before their Secrets");
  await t.restore(await t.backup(), { order: [Database, Role] });
  say(await status());
  assert.deepEqual(await login(), second);
  say(`The same password finds: ${await orders(second)}. Migrations begun again: ${(await t.list(Job)).length}`);

  console.log("Both are deleted. The Database's deletionPolicy is Retain");
  for (const kind of [Database, Role]) await t.delete(kind, "shop");
  await t.settled();
  say(`The administrator finds: ${await orders({ ...postgres.admin, database: "shop" })}`);
} finally {
  await t.stop();
  await postgres[Symbol.asyncDispose]();
}
