import { afterAll, beforeAll, expect, test } from "vitest";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { startControlPlane, type ControlPlane } from "@keelson/controlplane";
import { rounds, until } from "@keelson/controlplane/test/support";
import { controller } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

let plane: ControlPlane;
beforeAll(async () => void (plane = await startControlPlane({ controllerManager: false })));
afterAll(() => plane.stop());

const cases = ["other writes pass the old revision", "an edit gets the version of a lost write"];

test.for(cases.slice(0, rounds(1, 2)))("after etcd is restored the operator converges, though %s", async (trap) => {
  const { admin, namespace, proxy, start, widget, edit, get, settled } = await rig(plane);
  await widget("a", { value: "restored" });
  await start(
    controller("copier")
      .for(Widget)
      .owns(ConfigMap)
      .reports("Ready")
      .reconcile(async ({ metadata: { name }, spec }, ctx) => {
        await ctx.apply(ConfigMap, { metadata: { name }, data: { value: spec.value! } });
      }),
  );
  const child = () => get(ConfigMap, "a").then((map) => map?.data?.value);
  /** Writes until the server's revision is at least this, and gives it. */
  const advance = async (to: number) => {
    for (;;) {
      const { metadata } = await until(() => admin.create(Secret, { metadata: { namespace, generateName: "s-" } }));
      if (Number(metadata.resourceVersion) >= to) return Number(metadata.resourceVersion);
    }
  };
  await advance(0);
  const restore = await plane.snapshot();
  await advance((await advance(0)) + 60);
  await edit(Widget, "a", { spec: { value: "lost" } });
  await until(async () => (await child()) === "lost");
  await settled();
  const lost = Number((await get(Widget, "a"))!.metadata.resourceVersion);

  // The operator sees one broken connection, and then a server that answers at once.
  const resume = proxy.stall();
  await restore();
  if (trap === cases[0]) {
    await until(() => edit(Widget, "a", { spec: { value: "edited" } }));
    await advance(lost + 20);
    resume();
  } else {
    resume();
    await until(() => proxy.watches.filter(({ status }) => status === 200).length === 2);
    await settled();
    // The API server writes too, now and then, so the version may be missed by one.
    await advance(lost - 1);
    await edit(Widget, "a", { spec: { value: "edited" } });
  }
  await expect.poll(child, { timeout: 60_000 }).toBe("edited");
});
