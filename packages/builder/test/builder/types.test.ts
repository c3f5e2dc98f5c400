import { expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { defineKind, dynamicKind } from "@keelson/api";
import type { ObjectKey } from "@keelson/api";
import { ConfigMap, Deployment, Namespace, Secret, Service } from "@keelson/api/kinds";
import { byLabel, bySameName, controller, every, generationChanged, stalled } from "../../src/index.ts";
import type { Context, ContextOf, Owns, Reads } from "../../src/index.ts";

const App = defineKind({
  group: "types.keelson.dev",
  version: "v1",
  kind: "App",
  spec: z.object({ args: z.array(z.string()), replicas: z.int().default(1) }),
  status: z.object({ ready: z.int().optional(), args: z.array(z.string()).optional() }),
});
const Late = dynamicKind({ apiVersion: "late.keelson.dev/v1", kind: "Late" });
const base = controller("app").for(App);

// The compiler checks the functions in this file. None of them is called.

test("only declared kinds and verbs compile", () => {
  const runnable = base
    .owns(Service)
    .reads(ConfigMap)
    .writes(ConfigMap, ["patch"])
    .reconcile(async (_app, ctx) => {
      const map = (await ctx.get(ConfigMap, "a"))!;
      expectTypeOf(map.data).toEqualTypeOf<Readonly<Record<string, string>> | undefined>();
      await ctx.apply(Service, { metadata: { name: "a" } });
      await ctx.patch(ConfigMap, map, (draft) => void (draft.data = { a: "b" }));
      // @ts-expect-error Not declared.
      await ctx.get(Secret, "a");
      // @ts-expect-error Read, but not owned.
      await ctx.apply(ConfigMap, {});
      // @ts-expect-error Not this verb.
      await ctx.delete(ConfigMap, map);
      // @ts-expect-error A misspelt field.
      await ctx.apply(Service, { spec: { selectr: {} } });
      // @ts-expect-error No permit.
      expectTypeOf(ctx.client);
      // @ts-expect-error No reports.
      ctx.status.ready = 1;
    });
  expect(runnable.name).toBe("app");
});

test("the object is read-only, and its status is typed", () => {
  const runnable = base
    .owns(Deployment)
    .reports("Ready")
    .reconcile(async (app, ctx) => {
      expectTypeOf(app.spec.replicas).toEqualTypeOf<number>();
      expectTypeOf(app.metadata.namespace).toEqualTypeOf<string>();
      ctx.status.ready = 1;
      ctx.status.args = app.spec.args;
      const template = { spec: { containers: [{ name: "a", args: app.spec.args }] } };
      await ctx.apply(Deployment, { metadata: { name: "a" }, spec: { selector: {}, template } });
      // @ts-expect-error Frozen.
      app.spec.replicas = 2;
      // @ts-expect-error Misspelt.
      ctx.status.redy = 1;
    });
  expect(runnable.name).toBe("app");
});

test("a helper accepts only a context that has what it asks for", () => {
  const needsSecrets = (ctx: Context<Reads<typeof Secret>>) => ctx.get(Secret, "a");
  const needsServices = (ctx: Context<Owns<typeof Service>>) => ctx.prune(Service);
  const builder = base.owns([Deployment, Service]).reports();
  const needsAll = (ctx: ContextOf<typeof builder>) => (ctx.status.ready = 1);
  const runnable = builder.reconcile(async (_app, ctx) => {
    await needsServices(ctx);
    needsAll(ctx);
    // @ts-expect-error This context has no Secrets.
    await needsSecrets(ctx);
  });
  expect(runnable.name).toBe("app");
});

test("a kind known at run time, or a permit, makes no typed kind compile", () => {
  const runnable = base
    .owns([Late])
    .permit({ apiGroups: ["late.keelson.dev"], resources: ["*"], verbs: ["get"] })
    .reconcile(async (_app, ctx) => {
      await ctx.apply(Late, { metadata: { name: "a" }, anything: 1 });
      await ctx.list((await ctx.discover({ apiVersion: "late.keelson.dev/v1", plural: "others" }))!);
      await ctx.client.get(Secret, { namespace: "a", name: "b" });
      // @ts-expect-error Still not declared.
      await ctx.get(Secret, "a");
    });
  expect(runnable.name).toBe("app");
});

test("mappers, predicates and keys are typed by their kind", () => {
  const runnable = controller("keyed")
    .forKeys()
    .watches(App, bySameName, { on: [generationChanged, (old, app) => old.spec.replicas < app.spec.replicas] })
    .watches(ConfigMap, (map) => map.data?.app)
    .watches(Secret, byLabel("app"))
    .watches(every("1m"))
    .reconcile((key) => void expectTypeOf(key).toEqualTypeOf<ObjectKey>());
  expect(runnable.name).toBe("keyed");
});

test("a builder is immutable", () => {
  base.owns(Deployment);
  const operator = { name: "o", namespace: "o", watchNamespaces: [], dryRun: false, webhookPort: 0 };
  const declared = base.reconcile(() => {}).declare!(operator);
  expect(declared.reads?.map(({ kind }) => kind.kind)).toEqual(["App"]);
});

test("a chain that cannot work is refused with what to do", () => {
  const nothing = () => {};
  expect(() => controller("My Controller")).toThrow("lower-case");
  expect(() => controller("a", { workers: 0 })).toThrow("Controller a: workers must be above zero");
  expect(() => controller("a").for(ConfigMap).reports()).toThrow("ConfigMap has no status");
  expect(() => controller("a").forKeys().reconcile(nothing)).toThrow("nothing would ever run it");
  expect(() => controller("a").forKeys().finalize(nothing)).toThrow("start the chain with .for(Kind)");
  expect(() => controller("a", { finalizer: false }).for(App).owns(Namespace).reconcile(nothing)).toThrow(
    "needs a finalizer",
  );
  expect(() => stalled("not a reason", "")).toThrow("CamelCase");
});
