import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { z } from "zod";
import { parseDuration } from "@keelson/api";
import { CommandLine } from "../../src/config/command-line.ts";

const folder = mkdtempSync(join(tmpdir(), "keelson-config-"));
afterAll(() => rmSync(folder, { recursive: true }));

const schema = z.object({
  workers: z.int().min(1).default(2).describe("Reconciles at once."),
  version: z.string().default("devel").meta({ env: "OPERATOR_VERSION" }),
  groups: z.array(z.string()).default(["a"]).meta({ flag: "valid-api-group-set" }),
  enableGRPCProbe: z.boolean().default(true),
  sweep: z.string().transform(parseDuration).prefault("30s"),
  mode: z.enum(["fast", "safe"]).default("safe"),
  labels: z.record(z.string(), z.string()).optional(),
  db: z.object({ port: z.int().default(5432), serviceHost: z.string().optional() }),
  limits: z.object({ cpu: z.number(), memory: z.string() }).default({ cpu: 1, memory: "1Gi" }),
  servers: z.array(z.object({ host: z.string(), port: z.union([z.int(), z.string()]).optional() })).optional(),
});
const defaults = {
  workers: 2,
  version: "devel",
  groups: ["a"],
  enableGRPCProbe: true,
  sweep: 30_000,
  mode: "safe",
  db: { port: 5432 },
  limits: { cpu: 1, memory: "1Gi" },
};

type Given = { file?: string | Buffer; args?: string[]; env?: Record<string, string> };

async function load({ file, args = [], env = {} }: Given, config: z.ZodType = schema) {
  const path = join(folder, "c.yaml");
  if (file !== undefined) writeFileSync(path, file);
  const line = new CommandLine({ name: "my-op", config }, file === undefined ? args : ["--config", path, ...args]);
  const result = await line.config(env);
  line.ownFlags({});
  return result;
}

const refusal = (given: Given, config?: z.ZodType) =>
  load(given, config).then(
    () => "accepted",
    (error: Error) => error.message.replaceAll(`${folder}/`, ""),
  );

describe("sources", () => {
  test("defaults alone give a frozen value, nested objects included", async () => {
    const config = (await load({})) as typeof defaults;
    expect(config).toEqual(defaults);
    expect([config, config.db, config.groups].every(Object.isFrozen)).toBe(true);
  });

  test("flags win over the environment, and that over the file, field by field", async () => {
    const file = "workers: 3\nversion: file\nmode: fast\nlimits:\n  cpu: 2\n";
    const env = { MY_OP_WORKERS: "4", OPERATOR_VERSION: "env", MY_OP_MODE: "", MY_OP_DB_PORT: "1" };
    expect(await load({ file, env, args: ["-workers", "5"] })).toEqual({
      ...defaults,
      workers: 5,
      version: "env",
      mode: "fast",
      db: { port: 1 },
      limits: { cpu: 2, memory: "1Gi" },
    });
  });

  test("text becomes what the schema wants", async () => {
    const args = [
      "--valid-api-group-set=x, y",
      "--valid-api-group-set",
      "z",
      "--enable-grpc-probe=false",
      "--sweep=1m",
      "--labels=a=b=c,d=",
      "--limits-cpu",
      "-0.5",
      '--servers=[{"host":"h","port":80}]',
      "--version=007",
    ];
    expect(await load({ args })).toMatchObject({
      groups: ["x", "y", "z"],
      enableGRPCProbe: false,
      sweep: 60_000,
      labels: { a: "b=c", d: "" },
      limits: { cpu: -0.5 },
      servers: [{ host: "h", port: 80 }],
      version: "007",
    });
  });

  test("the variables that Kubernetes sets for a Service are not settings", async () => {
    const env = { MY_OP_DB_PORT: "tcp://10.0.0.7:443", MY_OP_DB_SERVICE_HOST: "10.0.0.7" };
    expect(await load({ env })).toEqual(defaults);
    expect(await load({ env: { MY_OP_DB_SERVICE_HOST: "db" } })).toMatchObject({ db: { serviceHost: "db" } });
    const wanted = z.object({ host: z.string().meta({ env: "MY_OP_DB_SERVICE_HOST" }) });
    expect(await load({ env }, wanted)).toEqual({ host: "10.0.0.7" });
  });

  test("a group can be kept to the file", async () => {
    const config = z.object({ init: z.object({ port: z.int().default(1) }).meta({ flag: false, env: false }) });
    expect(await load({ env: { MY_OP_INIT_PORT: "2" } }, config)).toEqual({ init: { port: 1 } });
    expect(await refusal({ args: ["--init-port=2"] }, config)).toContain("unknown flag --init-port");
  });

  test("a field can share a standard flag, but not another field's", async () => {
    const line = new CommandLine({ name: "op", config: z.object({ namespace: z.string() }) }, ["--namespace=a"]);
    expect([await line.config({}), line.options]).toEqual([{ namespace: "a" }, { namespace: "a" }]);
    const clash = z.object({ dbPort: z.int(), db: z.object({ port: z.int() }) });
    expect(await refusal({}, clash)).toContain("dbPort and db.port both use --db-port");
  });
});

describe("a file", () => {
  const text = "# Größe\nworkers: 3\nversion: é\n";
  test.each<[string, string | Buffer]>([
    ["JSON with tabs", '{\n\t"workers": 3,\n\t"version": "é"\n}'],
    ["a byte order mark and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
    ["empty documents around it", `---\n# nothing\n---\n${text}---\n`],
    ["quoted numbers and empty keys", 'workers: "3"\nversion: é\ndb:\nmode:\n'],
    ["a merge key", "<<: &base {workers: 3}\nversion: é"],
  ])("may have %s", async (_, file) => {
    expect(await load({ file })).toEqual({ ...defaults, workers: 3, version: "é" });
  });

  test("may be empty", async () => {
    expect([await load({ file: "" }), await load({ file: "# later\n" })]).toEqual([defaults, defaults]);
  });

  test("keeps the spelling of unquoted text", async () => {
    const file =
      "version: 1.10\nlabels: {1.0: true, b: 0123}\nenableGRPCProbe: no\nservers: [{host: a, port: 80}, {host: b, port: '80'}]";
    expect(await load({ file })).toMatchObject({
      version: "1.10",
      labels: { "1.0": "true", b: "0123" },
      enableGRPCProbe: false,
      servers: [{ port: 80 }, { port: 80 }],
    });
  });

  test("is read as kubectl reads it where the schema does not say", async () => {
    const config = z.looseObject({ pod: z.unknown(), port: z.union([z.int(), z.string()]) });
    const file = "pod: {defaultMode: 0440, hostNetwork: no, at: 12:30, y: 1_000}\nport: 0x50\nmore: [On, 'on']";
    expect(await load({ file }, config)).toEqual({
      pod: { defaultMode: 0o440, hostNetwork: false, at: "12:30", y: 1000 },
      port: 80,
      more: [true, "on"],
    });
  });

  test("keeps a word such as no wherever the schema wants text", async () => {
    const config = z.object({
      country: z.string(),
      mode: z.union([z.enum(["off", "auto"]), z.boolean()]),
      port: z.union([z.int(), z.string()]),
      pair: z.tuple([z.string(), z.boolean()]),
      both: z.object({ a: z.string() }).and(z.object({ b: z.boolean() })),
    });
    const file = "country: NO\nmode: off\nport: on\npair: [n, n]\nboth: {a: yes, b: yes}";
    expect(await load({ file }, config)).toEqual({
      country: "NO",
      mode: "off",
      port: "on",
      pair: ["n", false],
      both: { a: "yes", b: true },
    });
  });

  test("never has an integer rounded, and nor has a flag", async () => {
    const id = "1234567890123456789";
    const config = z.looseObject({
      id: z.number().optional(),
      ids: z.array(z.number()).optional(),
      big: z.bigint().optional(),
      either: z.union([z.number(), z.string()]).optional(),
    });
    expect(await load({ file: `big: ${id}\neither: ${id}\nid: 1e30` }, config)).toEqual({
      big: BigInt(id),
      either: id,
      id: 1e30,
    });
    expect(await refusal({ file: `\nid: ${id}` }, config)).toMatch(/^c.yaml:2: id: .*rounded/);
    expect(await refusal({ file: `a:\n- b: ${id}` }, config)).toMatch(/^c.yaml:2: a\[0\].b: .*rounded/);
    expect(await refusal({ args: [`--ids=[${id}]`] }, config)).toMatch(/^--ids: ids\[0\]: .*rounded/);
  });

  test("gives back any values that were written to it", async () => {
    const values = fc.record({
      workers: fc.integer({ min: 1 }),
      version: fc.string({ unit: "grapheme" }),
      groups: fc.array(fc.string()),
    });
    const property = fc.asyncProperty(values, fc.boolean(), async (value, json) => {
      expect(await load({ file: json ? JSON.stringify(value) : stringify(value) })).toEqual({ ...defaults, ...value });
    });
    await fc.assert(property, { seed: 4, numRuns: 60 });
  });

  test.each<[string | Buffer, string]>([
    ["mode: fast\nwokrers: 3", "c.yaml:2: wokrers: unknown key. Did you mean workers?"],
    ["db:\n  port: 1\n  zzz: 1", "c.yaml:3: db.zzz: unknown key. The keys here are port, serviceHost"],
    ["servers:\n- host: a\n- host: b\n  prot: 1", "c.yaml:4: servers[1].prot: unknown key. Did you mean port?"],
    ["\nservers:\n- port: 1", "c.yaml:3: servers[0].host: a value is required"],
    ["__proto__: {workers: 9}", "c.yaml:1: __proto__: unknown key"],
    ["\n\nworkers: many", 'c.yaml:3: workers: expected a number, not "many"'],
    ["workers: 010", "c.yaml:1: workers: expected a number without a leading zero"],
    [
      "workers: 0\nmode: slow",
      "c.yaml:1: workers: Too small: expected number to be >=1\nc.yaml:2: mode: Invalid option",
    ],
    ["mode: fast\nsweep: soon", "c.yaml:2: sweep: "],
    ["db: 5", "c.yaml:1: db: expected keys with values"],
    ["workers: 1\nworkers: 2", "c.yaml:2: workers: this key is given twice"],
    ["workers: 1\n<<: {workers: 2}", "c.yaml:2: workers: this key is given above, and again by this merge"],
    ["\nversion: !secret v", "c.yaml:2: text that begins with ! needs quotes"],
    ['db:\n  serviceHost: "a\n  b"', "c.yaml:2: not valid YAML or JSON: quoted text begins here"],
    ['version: "C:\\Users"', "c.yaml:1: not valid YAML or JSON: in double quotes a backslash"],
    [Buffer.from("workers: 1", "utf16le"), "c.yaml:1: this is not UTF-8 text, nor UTF-16 with a byte order mark"],
    ["db:\n\u00a0\u00a0port: 1", "c.yaml:2: this line is indented with no-break spaces"],
    ["db:\n\tport: 1", "c.yaml:2: not valid YAML or JSON: Tabs"],
    ["workers: 1\n---\nworkers: 2", "c.yaml:2: a second document begins here"],
    ["- a", 'c.yaml:1: expected settings, as in "key: value"'],
    ["mode: fast\nversion: *.example", "c.yaml:2: text that begins with * needs quotes"],
    ["mode: fast\nworkers:\u00a03\ndb:", "c.yaml:2: not valid YAML or JSON: this line has a no-break space"],
    ['// mine\n{\n"workers": 3\n}', "c.yaml:1: not valid YAML or JSON: a comment begins with #"],
    ["db: &a {port: *a}", "c.yaml:1: this alias is inside its own anchor"],
    [Buffer.from("workers: 1\nversion: é", "latin1"), "c.yaml:2: this is not UTF-8 text"],
    [Buffer.alloc(2 ** 20 + 1, "#"), "c.yaml: a configuration file may hold at most 1 MiB"],
  ])("is refused with its line and key: case %#", async (file, message) => {
    expect((await refusal({ file })).slice(0, message.length)).toBe(message);
  });
});

describe("mistakes elsewhere", () => {
  test.each<[Given, string]>([
    [{ args: ["--config", join(folder, "none")] }, "none: cannot read the configuration: no such file"],
    [{ file: "workers: 1", env: { MY_OP_WORKERS: "1,5" } }, '$MY_OP_WORKERS: workers: expected a number, not "1,5"'],
    [{ args: ["--workers="] }, '--workers: workers: expected a number, not ""'],
    [{ args: ["--leader-elcet"] }, "unknown flag --leader-elcet. Did you mean --leader-elect?"],
    [{ args: ["--dryRun"] }, "unknown flag --dryRun. Did you mean --dry-run?"],
    [{ args: ["--dry-run", "false"] }, 'unexpected argument "false". Write --dry-run=false'],
    [{ args: ["--dry-run=maybe"] }, '--dry-run: expected true or false, not "maybe"'],
    [{ args: ["--context", "--dry-run"] }, "--context needs a value"],
    [{ args: ["--context", "-dry-run"] }, "--context needs a value"],
    [{ args: ["--metrics-bind-address=8080"] }, '--metrics-bind-address: "8080" is not an address'],
    [{ args: ["--webhook-port=1e3"] }, '--webhook-port: "1e3" is not a port'],
    [{ args: ["--log-level=loud"] }, '--log-level: "loud" is not one of'],
    [{ args: ["--watch-label-selector=a in"] }, "--watch-label-selector: "],
    [{ args: ["--drain-timeout=30"] }, "--drain-timeout: "],
    [{ args: ["--watch-namespace=Team_A"] }, '--watch-namespace: "Team_A" is not the name of a namespace'],
  ])("name their source: %j", async (given, message) => {
    expect(await refusal(given)).toContain(message);
  });

  test("a missing value says how to set it, and points at a misspelt flag", async () => {
    const config = z.object({ region: z.string().meta({ env: "REGION" }) });
    expect(await refusal({ args: ["--regoin=eu"] }, config)).toBe(
      "region: a value is required. Set it with --region, $REGION or the configuration file\nunknown flag --regoin. Did you mean --region?",
    );
  });
});

test("standard flags are read as Go reads them", () => {
  const args =
    "-leader-elect --metrics-secure=F -controllers -foo --watch-namespace a,b --watch-namespace=c --drain-timeout 1m30s";
  expect(new CommandLine({ name: "op" }, args.split(" ")).options).toEqual({
    leaderElect: true,
    metricsSecure: false,
    controllers: ["-foo"],
    watchNamespaces: ["a", "b", "c"],
    drainTimeout: 90_000,
  });
});
