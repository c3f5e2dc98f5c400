import { findCondition } from "keelson";
import { Job } from "keelson/kinds";
import { explore, markJobComplete } from "keelson/testing";
import { expect } from "vitest";
import { long, seeded } from "../../../packages/controlplane/test/support.ts";
import { Database, Role } from "../src/kinds.ts";
import operator from "../src/operator.ts";
import { contents, createDatabase, createRole, loginIn, prepare, whoami } from "./support.ts";

/** The faults of calls to PostgreSQL. They are about half of all, so two test files can share the work. */
export const ofSteps = (fault: string) => fault.includes(' step "');

/** Tries every such fault under `hack/test --long`, and otherwise a few. */
export async function exploreFaults(only: (fault: string) => boolean) {
  const { passed } = await explore(
    operator,
    async (t) => {
      await createRole(t);
      await createDatabase(t, {
        migration: { image: "migrate:1" },
        backup: { schedule: "@daily", claimName: "dumps" },
      });
      await t.eventually(async () => (await t.list(Job)).length === 1);
      await markJobComplete(t.client, (await t.list(Job))[0]!.metadata);
      await t.settled();
      await t.patch(Role, "app", { spec: { rotation: "1" } });
      await createDatabase(t, {}, "scratch");
      await t.settled();
      await t.delete(Database, "scratch");
    },
    {
      before: prepare,
      state: contents,
      invariants: {
        async "a Role that is ready can log in"(t) {
          for (const { metadata, status } of await t.list(Role)) {
            const ready = findCondition(status?.conditions, "Ready");
            if (ready?.status === "True" && ready.observedGeneration === metadata.generation)
              await whoami(await loginIn(t, status!.secret!));
          }
        },
      },
      async atEnd(t) {
        expect(await whoami(await loginIn(t, "shop-database"))).toEqual({ role: "app", database: "shop" });
      },
      only,
      sample: long ? undefined : 2,
      seed: seeded().seed,
    },
  );
  return passed;
}
