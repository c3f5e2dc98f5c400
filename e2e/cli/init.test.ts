import { mkdtemp, readFile, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { long } from "../../packages/controlplane/test/support.ts";
import { execute, keelson } from "../support/cli.ts";
import { repository } from "../support/install.ts";

test.runIf(long)("a new project whose kind is cluster-scoped passes its tests", { timeout: 300_000 }, async () => {
  const scratch = await mkdtemp(join(tmpdir(), "keelson-init-"));
  onTestFinished(() => rm(scratch, { recursive: true }));
  const project = join(scratch, "tenants");
  expect((await keelson("init", project, "--kind", "Tenant", "--cluster-scoped", "--no-install")).code).toBe(0);
  expect(await readFile(join(project, "src/api/tenant.ts"), "utf8")).toContain('scope: "Cluster"');

  await symlink(join(repository, "e2e/node_modules"), join(project, "node_modules"));
  const { stdout } = await execute(process.execPath, ["--test", join(project, "test/tenant.controller.test.ts")]);
  expect(stdout).toMatch(/pass 3\n. fail 0/);
});
