import { expect, test } from "vitest";
import { ConfigMap, CoreEvent, Pod, Secret } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller, waiting } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

/** Each mistake, what the tenant reads, and the advice in the log. */
const mistakes: Record<string, [(ctx: any, widget: any) => unknown, string, string]> = {
  read: [(ctx) => ctx.get(Pod, "p"), "may not read pods", ".reads(Pod)"],
  scope: [(ctx) => ctx.get(Secret, { namespace: "default", name: "s" }), "may not read", "Add .reads(Secret"],
  own: [(ctx) => ctx.apply(Secret, { metadata: { name: "s" } }), "may not make a Secret", ".owns(Secret)"],
  write: [(ctx, widget) => ctx.delete(Widget, widget), "a fault in its own code", ".writes(Widget"],
  client: [(ctx) => ctx.client.list(Pod, { namespace: "default" }), "may not list pods in default", "manager.permit"],
  twice: [
    (ctx) => Promise.all([1, 2].map(() => ctx.apply(ConfigMap, { metadata: { name: "m" } }))),
    "are both named ConfigMap",
    "apply it once",
  ],
  reason: [() => waiting("two words", ""), "a fault in its own code", "CamelCase"],
  slip: [(_ctx, widget) => widget.spec.no.such, "a fault in its own code", "Cannot read properties"],
  wrapped: [
    (ctx) => ctx.get(Pod, "p").catch((cause: unknown) => Promise.reject(new Error("No address", { cause }))),
    "No address (The operator may not read pods",
    ".reads(Pod)",
  ],
  input: [() => new URL("no url"), "Invalid URL", "Invalid URL"],
};

test("conditions and Events are for the tenant, and advice for the developer is in the log and in explain", async () => {
  const t = await rig();
  await Promise.all(Object.keys(mistakes).map((name) => t.widget(name)));
  await t.start(
    controller("flawed", { retry: { initial: "1h", max: "1h" } })
      .for(Widget)
      .reads(Secret)
      .owns(ConfigMap)
      .permit({ kind: Pod, verbs: ["get"] })
      .reports("Ready")
      .reconcile(async (widget, ctx) => {
        await mistakes[widget.metadata.name]![0](ctx, widget);
      }),
  );
  for (const [name, [, told, advice]] of Object.entries(mistakes)) {
    const { message } = (await t.condition(name))!;
    expect(message).toContain(told);
    expect(message).not.toMatch(/ctx\.|\.(reads|owns|writes|permit)\b|[Cc]ontroller|CamelCase|undefined/);
    const options = { namespace: t.namespace, fieldSelector: `involvedObject.name=${name}` };
    expect((await until(async () => (await t.admin.list(CoreEvent, options)).items[0])).message).toBe(message);
    expect(t.logs.filter((line) => JSON.parse(line).name === name).join()).toContain(advice);
    expect(t.report(name).runs[0]!.message).toContain(advice);
  }
});
