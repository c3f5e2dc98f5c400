import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { controller, defineOperator, z } from "keelson";
import { parseManifests } from "keelson/client";
import { ConfigMap, Secret } from "keelson/kinds";
import { helmChart } from "keelson/manifests";
import { afterAll, expect, test } from "vitest";
import { toolFolder } from "../../packages/controlplane/test/support.ts";
import { execute } from "../support/cli.ts";

const scratch = await mkdtemp(join(tmpdir(), "keelson-settings-"));
afterAll(() => rm(scratch, { recursive: true }));

test("a release gets the settings that the operator would read from the chart's --config", async () => {
  const config = z.object({
    servers: z.array(z.object({ country: z.string(), version: z.string() })),
    tags: z.array(z.string()),
    loud: z.boolean(),
    mode: z.union([z.enum(["off"]), z.number()]),
    limit: z.number().nullable().default(5),
    nested: z.object({ port: z.number(), unset: z.string().default("a"), blank: z.string().optional() }),
  });
  const configFile = join(scratch, "config.yaml");
  await writeFile(
    configFile,
    'servers: [{country: no, version: 1.10}]\ntags: a,b\nloud: "yes"\nmode: off\nlimit: null\nnested: {port: "80", blank: }',
  );
  const files = await helmChart(defineOperator({ name: "shop", config, setup() {} }), {
    image: "shop:1.0",
    configFile,
    description: "- ~~a~~",
  });
  expect(files["README.md"]).toContain("\n\\- \\~\\~a\\~\\~\n");
  const chart = join(scratch, "chart");
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(chart, path)), { recursive: true });
    await writeFile(join(chart, path), text);
  }
  const helm = join(await toolFolder("helm"), "helm");
  const settings = async (...args: string[]) => {
    const { code, stdout, stderr } = await execute(helm, ["template", chart, "--kube-version=1.34.0", ...args]);
    expect(code, stderr).toBe(0);
    const objects: any[] = parseManifests(stdout, "helm");
    return JSON.parse(objects.find(({ kind }) => kind === "ConfigMap").data["config.json"]);
  };
  expect(await settings()).toEqual({
    servers: [{ country: "no", version: "1.10" }],
    tags: ["a", "b"],
    loud: true,
    mode: "off",
    limit: null,
    nested: { port: 80 },
  });
  expect(await settings("--set=config.limit=0")).toMatchObject({ limit: 0 });
});

test("a chart refuses switches that do not go together, and names its value in place of a file", async () => {
  const flag = z.boolean().default(false);
  const operator = defineOperator({
    name: "shop",
    config: z.object({ maps: flag, secrets: flag }).refine(({ maps, secrets }) => !(maps && secrets), "choose one"),
    setup(manager, { maps, secrets }) {
      if (maps)
        manager.add(
          controller("maps")
            .for(ConfigMap)
            .reconcile(() => {}),
        );
      if (secrets)
        manager.add(
          controller("secrets")
            .for(Secret)
            .reconcile(() => {}),
        );
    },
  });
  expect((await helmChart(operator))["templates/checks.yaml"]).toContain('fail "config: choose one"');
});
