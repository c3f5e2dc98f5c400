import { expect, test } from "vitest";
import { setCondition } from "@keelson/api";
import { CoreEvent, Secret } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller, waiting } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

const slowRetries = { retry: { initial: "1h", max: "1h" } };

test("nothing that a run publishes holds a password, or a value of a Secret that it read or wrote", async () => {
  const t = await rig();
  const { namespace } = t;
  const password = (name: string) => `hunter2-${name}`;
  const input = (name: string) => ({
    metadata: { namespace, name },
    stringData: { value: password(name), tls: "true" },
  });
  const ways: Record<string, (ctx: any, name: string) => Promise<unknown>> = {
    get: (ctx, name) => ctx.get(Secret, name),
    list: (ctx) => ctx.list(Secret),
    apply: (ctx, name) => ctx.apply(Secret, input(name)),
    create: (ctx, name) => ctx.create(Secret, { ...input(name), metadata: { name: "Not A Name" } }).catch(() => {}),
    client: (ctx, name) => ctx.client.with({}).get(Secret, { namespace, name }),
    pages: (ctx) => Array.fromAsync(ctx.client.pages(Secret, { namespace })),
  };
  for (const name of ["get", "list", "client", "pages"]) await t.admin.create(Secret, input(name));
  for (const name of Object.keys(ways)) await t.widget(name);
  await t.start(
    controller("leaky", slowRetries)
      .for(Widget)
      .reads(Secret)
      .owns(Secret)
      .permit({ kind: Secret, verbs: ["get", "list"] })
      .reports("Ready")
      .reconcile(async ({ metadata: { name } }, ctx) => {
        const text = `true: ${password(name)} at postgres://admin:hunter2@db/x`;
        ctx.setCondition({ type: "Early", status: "True", reason: "R", message: "x".repeat(32_760) + password(name) });
        await ways[name]!(ctx, name);
        const direct = { type: "Direct", status: "True", reason: "R", message: text } as const;
        ctx.status.conditions = setCondition(ctx.status.conditions, direct, 0);
        ctx.status.value = btoa(password(name));
        ctx.log.info({ text }, text);
        ctx.events.normal({ ...(await ctx.get(Widget, name))! }, "Said", text);
        if (name === "get" || name === "apply") throw new AggregateError([new Error(text)]);
        return waiting("NotYet", text);
      }),
  );
  const events = await until(async () => {
    const { items } = await t.admin.list(CoreEvent, { namespace });
    return items.length >= 8 && items;
  });
  const widgets = (await t.admin.list(Widget, { namespace })).items;
  expect(JSON.stringify([events, widgets, t.logs, t.summary()])).not.toContain("hunter2");
  for (const { metadata, status } of widgets) {
    expect((await t.condition(metadata.name))?.message).toBe("true: [redacted] at postgres://[redacted]@db/x");
    expect(status?.value).toBe(btoa(password(metadata.name)));
  }

  await t.writes();
  for (const name of ["get", "apply", "client"]) await t.edit(Widget, name, { metadata: { labels: { poke: "1" } } });
  expect(await t.writes()).toEqual([]);
});
