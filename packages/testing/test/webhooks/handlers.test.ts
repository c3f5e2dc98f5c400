import { expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { defineKind, dynamicKind, ownNamespace } from "@keelson/api";
import { ConfigMap, Deployment, Namespace, Pod, Secret } from "@keelson/api/kinds";
import { certificates, deny, webhookServer, type AdmissionContext } from "@keelson/webhook";
import { callConversion, callWebhook } from "../../src/index.ts";

const Site = defineKind({
  group: "demo.keelson.dev",
  version: "v1",
  kind: "Site",
  spec: z
    .object({
      image: z.string(),
      min: z.int().optional(),
      max: z.int().optional(),
      tags: z.array(z.string()).optional(),
    })
    .refine(({ min = 0, max = min }) => min <= max, { path: ["min"], message: "must not exceed max" }),
  versions: { v1beta1: { spec: z.object({ picture: z.string() }) }, v1alpha1: { spec: z.object({ img: z.string() }) } },
});
const server = () => webhookServer({ certs: certificates() });
const operator = { name: "op", namespace: "op-system", watchNamespaces: [], dryRun: false, webhookPort: 9443 };
const site = { metadata: { name: "a" }, spec: { image: "web:1" } };

test("a patch holds only what the handler changed", async () => {
  const hooks = server().mutate(Site, (draft, { warn }) => {
    (draft.metadata.labels ??= {})["a/b"] = "c";
    warn("two\nlines");
  });
  const object = { ...site, future: { x: 1 } };
  expect(await callWebhook(hooks, "mutate", { kind: Site, object })).toMatchObject({
    allowed: true,
    warnings: ["two lines"],
    patch: [{ op: "add", path: "/metadata/labels", value: { "a/b": "c" } }],
    object: { metadata: { labels: { "a/b": "c" } }, future: { x: 1 } },
  });
});

test("the request keeps the object as it came, whatever happens to the draft", async () => {
  const hooks = server().mutate(Site, (draft, ctx) => {
    draft.spec!.image = "web:2";
    const { request } = ctx;
    draft.metadata.name = "b";
    ctx.warn(JSON.stringify([request.object!.metadata, request.object!.spec]));
  });
  const { warnings, patch } = await callWebhook(hooks, "mutate", { kind: Site, object: site });
  expect(warnings).toEqual(['[{"name":"a"},{"image":"web:1"}]']);
  expect(patch).toHaveLength(2);
});

test("a DELETE handler gets the stored object, and the operation narrows `old`", async () => {
  const hooks = server().validate(Site, { operations: ["CREATE", "DELETE"] }, ({ spec }, ctx) => {
    if (ctx.operation === "CREATE") {
      expectTypeOf(ctx.old).toBeUndefined();
      return;
    }
    expectTypeOf(ctx.operation).toEqualTypeOf<"DELETE">();
    return deny(`${ctx.user.username} keeps ${spec.image} and ${ctx.old.spec.image}`);
  });
  const { message } = await callWebhook(hooks, "validate", { kind: Site, old: site, user: { username: "ann" } });
  expect(message).toBe("ann keeps web:1 and web:1");
});

test("an update of only finalizers, owners or managedFields is skipped unless asked for", async () => {
  const tidied = { ...site, metadata: { name: "a", finalizers: ["x/y"], ownerReferences: [], managedFields: [{}] } };
  const labelled = { ...site, metadata: { name: "a", labels: { a: "b" } } };
  for (const which of ["mutate", "validate"] as const) {
    const allowed = async (everyUpdate: boolean, object: typeof site) => {
      const hooks = server()
        .mutate(Site, { everyUpdate }, () => deny("no"))
        .validate(Site, { everyUpdate }, () => deny("no"));
      return (await callWebhook(hooks, which, { kind: Site, old: site, object })).allowed;
    };
    expect([await allowed(false, tidied), await allowed(false, labelled), await allowed(true, tidied)]).toEqual([
      true,
      false,
      false,
    ]);
  }
});

test("mutate is skipped for a wrong type, but not for a missing or out-of-range field", async () => {
  const hooks = server().mutate(Site, () => deny("called"));
  const called = async (spec: any) => !(await callWebhook(hooks, "mutate", { kind: Site, object: { spec } })).allowed;
  for (const spec of ["text", [], { image: 1 }, { tags: "a" }, { tags: [1] }]) expect(await called(spec)).toBe(false);
  for (const spec of [undefined, {}, { min: 2, max: 1 }, { other: 1 }]) expect(await called(spec)).toBe(true);
});

test.each<[string, (draft: any) => unknown, string]>([
  ["throws", () => Promise.reject(new Error("boom")), "boom"],
  ["returns a copy", (draft) => ({ ...draft }), "edit its draft in place"],
  ["writes a rounded integer", (draft) => void (draft.spec.n = [2 ** 60]), "/spec/n/0 is an integer beyond 2^53"],
  ["writes NaN", (draft) => void (draft.spec.image = NaN), "/spec/image is NaN"],
  ["forgets an await", (draft) => void (draft.spec = Promise.resolve({})), "/spec is a Promise"],
  ["makes a cycle", (draft) => void (draft.spec.self = draft), "contains itself"],
])("a handler that %s is denied by name, or warned of under Ignore", async (_what, handler, problem) => {
  const call = (failurePolicy: "Fail" | "Ignore") =>
    callWebhook(server().mutate(Site, { failurePolicy }, handler as () => void), "mutate", {
      kind: Site,
      object: site,
    });
  const failed = await call("Fail");
  expect(failed).toMatchObject({ allowed: false, message: expect.stringContaining(problem) });
  expect(failed.message).toContain("webhook mutate.site.v1.demo.keelson.dev failed");
  expect(await call("Ignore")).toMatchObject({ allowed: true, patch: [], warnings: [failed.message] });
});

test("enforce applies refinements, but lets an older object be labelled", async () => {
  const hooks = server().enforce(Site);
  const bad = { ...site, spec: { image: "x", min: 2, max: 1 } };
  const { errors } = await callWebhook(hooks, "enforce", { kind: Site, object: bad });
  expect(errors).toEqual([{ field: "spec.min", message: "must not exceed max" }]);
  const object = { ...bad, metadata: { name: "a", labels: { a: "b" } } };
  expect((await callWebhook(hooks, "enforce", { kind: Site, old: bad, object })).allowed).toBe(true);
  expect(() => server().enforce(Pod)).toThrow("no zod schema");
});

test("handlers read and try only what is declared", async () => {
  const needsSecrets = (_ctx: AdmissionContext<typeof Secret>) => {};
  const needsMaps = (ctx: AdmissionContext<typeof ConfigMap>) => ctx.get(ConfigMap, "settings");
  const hooks = server()
    .reads(ConfigMap, { namespace: ownNamespace })
    .reads([Pod, Namespace])
    .reads(dynamicKind({ apiVersion: "example.com/v1", kind: "Thing" }))
    .tries(Deployment)
    .validate(Site, async (_site, ctx) => {
      ctx.warn(`${(await needsMaps(ctx))?.data?.a} ${(await ctx.list(Pod)).length}`);
      ctx.warn(`${(await ctx.list(Pod, { allNamespaces: true })).length}`);
      // @ts-expect-error Secrets are not declared
      needsSecrets(ctx);
      // @ts-expect-error nor is the verb
      await expect(ctx.try.delete(Deployment, { name: "x" })).rejects.toThrow('.tries(Deployment, ["delete"])');
      // @ts-expect-error nor is the client
      expect(() => ctx.client).toThrow(".permit(rule)");
      // @ts-expect-error
      await ctx.get(Secret, "x");
    });
  const objects = [
    { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace: "op", name: "settings" }, data: { a: "b" } },
    ...["default", "other"].map((namespace) => ({ apiVersion: "v1", kind: "Pod", metadata: { namespace, name: "p" } })),
  ];
  const result = await callWebhook(hooks, "validate", { kind: Site, object: site, objects, operatorNamespace: "op" });
  expect(result).toMatchObject({ warnings: ["b 1", "2"], message: expect.stringContaining("Add .reads(Secret)") });
});

test("declarations carry the options, and spare the system's namespaces for built-in kinds", () => {
  const hooks = webhookServer({ certs: certificates(), service: "svc", configuration: { mutating: "fixed.example" } })
    .mutate(
      Pod,
      { namespaceSelector: { matchLabels: { a: "b" } }, timeout: "3s", reinvocationPolicy: "IfNeeded" },
      () => {},
    )
    .validate(Pod, { everyNamespace: true, name: "pods.example.com", path: "/pods" }, () => {})
    .validate(Site, () => {});
  const { webhooks, ports } = hooks.declare!(operator);
  const spared = { key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["kube-system", "op-system"] };
  expect(webhooks).toMatchObject([
    { configuration: "fixed.example", path: "/mutate--v1-pod", timeoutSeconds: 3, reinvocationPolicy: "IfNeeded" },
    { configuration: "op", name: "pods.example.com", path: "/pods" },
    { path: "/validate-demo-keelson-dev-v1-site", failurePolicy: "Fail", sideEffects: "None" },
  ]);
  const selectors = webhooks!.map((each) => each.namespaceSelector);
  expect(selectors).toEqual([{ matchLabels: { a: "b" }, matchExpressions: [spared] }, undefined, undefined]);
  expect(ports).toEqual([{ name: "webhook", port: 9443, service: "svc" }]);
});

test("mistakes in a declaration are refused at once", () => {
  const allow = () => {};
  expect(() => server().validate(Site, allow).validate(Site, allow)).toThrow("Two webhooks have the path");
  expect(() => server().validate(Site, { name: "short" }, allow)).toThrow("three or more");
  expect(() => server().validate(Site, { path: "/a?b" }, allow)).toThrow("must start with");
  expect(() => server().validate(Site, { timeout: "31s" }, allow)).toThrow("whole seconds");
  // @ts-expect-error there is nothing to mutate in a DELETE
  expect(() => server().mutate(Site, { operations: ["DELETE"] }, allow)).toThrow("operations must be");
  expect(() => certificates({ caLifetime: "1h", settleTime: "30m" })).toThrow("a sixth");
  expect(() => certificates({ hosts: ["https://x"] })).toThrow("neither");
});

test("a conversion goes through the hub, and keeps metadata, status and unknown fields", () => {
  const { v1alpha1, v1beta1 } = Site.versions;
  const hooks = server()
    .convert(Site, v1alpha1, {
      toHub: ({ spec }) => ({ spec: { image: spec.img } }),
      fromHub: ({ spec }) => ({ spec: { img: spec.image } }),
    })
    .convert(Site, v1beta1, {
      toHub: ({ spec }) => ({ spec: { image: spec.picture } }),
      fromHub: ({ spec }) => ({ spec: { picture: spec.image }, metadata: { annotations: { via: "hub" } } }),
    });
  const rest = { status: { observedGeneration: 2 }, future: 1 };
  const object = { metadata: { name: "a", labels: { a: "b" } }, spec: { img: "x", extra: [1] }, ...rest };
  expect(callConversion(hooks, v1alpha1, v1beta1, object)).toEqual({
    apiVersion: "demo.keelson.dev/v1beta1",
    kind: "Site",
    metadata: { name: "a", labels: { a: "b" }, annotations: { via: "hub" } },
    spec: { picture: "x", extra: [1] },
    ...rest,
  });
});

test("a served version without a conversion is refused before anything is installed", () => {
  const hooks = server().convert(Site, Site.versions.v1beta1, {
    toHub: ({ spec }) => ({ spec: { image: spec.picture } }),
    fromHub: ({ spec }) => ({ spec: { picture: spec.image } }),
  });
  expect(() => hooks.declare!(operator)).toThrow("v1alpha1 has no conversion");
});

test("a credential in a thrown string is not published", async () => {
  const hooks = server().validate(Site, () => Promise.reject("cannot reach https://ada:hunter2@db.test"));
  const { message } = await callWebhook(hooks, "validate", { kind: Site, object: site });
  expect([message?.includes("db.test"), message?.includes("hunter2")]).toEqual([true, false]);
});
