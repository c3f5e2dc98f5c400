import { expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { ConfigError, defineOperator, HelpRequested, loadOperator } from "../../src/index.ts";
import type { Operator } from "../../src/index.ts";

const env = { KUBECONFIG: "/nonexistent", HOME: "/nonexistent", REGION: "eu" };

const operator = defineOperator({
  name: "demo",
  configFlag: "demo-config",
  config: z.object({
    region: z.string().meta({ env: "REGION", description: "Where to keep backups." }),
    endpoint: z.string().default(":9316"),
    zones: z.array(z.string()).default(["a", "b"]),
  }),
  options: (config) => ({
    healthProbeBindAddress: config.endpoint,
    leaderElect: true,
    webhookPort: 8443,
    lease: { name: "abc.example.com" },
  }),
  async setup(manager, config) {
    expectTypeOf(config).toEqualTypeOf<{
      readonly region: string;
      readonly endpoint: string;
      readonly zones: readonly string[];
    }>();
    await Promise.resolve();
    manager.add({
      name: "sweeper",
      flags: { "sweep-every": { description: "How often.", default: "1m" } },
      run: async () => {},
    });
  },
});

test("loads with no cluster: given options win over flags, and flags over the operator's own", async () => {
  const args = ["--endpoint=:1", "--leader-elect=false", "--explain-port=1"];
  const any: Operator = operator;
  const manager = await loadOperator(any, {
    args,
    env,
    options: { explainPort: 2, webhookPort: undefined, lease: { duration: "20s" } },
  });
  expect(manager.describe().options).toMatchObject({
    name: "demo",
    healthProbeBindAddress: ":1",
    leaderElect: false,
    webhookPort: 8443,
    explainPort: 2,
    lease: { name: "abc.example.com", duration: 20_000 },
  });
});

test("a runnable's flag is known once set-up has run", async () => {
  const manager = await loadOperator(operator, { args: ["--sweep-every", "5m", "--dry-run"], env });
  expect(manager.describe().options.dryRun).toBe(true);
  const failure = await loadOperator(operator, { args: ["--sweep-evry", "5m"], env }).catch((error: unknown) => error);
  expect(failure).toBeInstanceOf(ConfigError);
  expect(failure).toMatchObject({ exitCode: 2, message: "unknown flag --sweep-evry. Did you mean --sweep-every?" });
});

test("--config has an alias", async () => {
  for (const flag of ["--demo-config", "--config"]) {
    await expect(loadOperator(operator, { args: [flag, "/nonexistent"], env })).rejects.toThrow(
      "/nonexistent: cannot read",
    );
  }
});

test("help lists settings, runnables' flags and this operator's defaults, even when a required value is missing", async () => {
  const help = (env: Record<string, string>) =>
    loadOperator(operator, { args: ["-h"], env }).catch((error: unknown) => error);
  const whole = await help(env);
  expect(whole).toBeInstanceOf(HelpRequested);
  expect(String(whole)).toContain("--zones A,B\n        (default: a,b; env: DEMO_ZONES)");
  expect(String(whole)).toContain("--sweep-every VALUE\n        How often. (default: 1m)");
  expect(String(whole)).toContain("(default: 8443)");
  expect(String(await help({}))).toContain("--region TEXT\n        Where to keep backups. (required; env: REGION)");
});

test("an operator without settings refuses a file instead of ignoring it", async () => {
  const bare = defineOperator({ name: "bare", setup() {} });
  await expect(loadOperator(bare, { args: ["--config=x.yaml"], env })).rejects.toThrow("bare has no settings");
});
