// Gives each Mirror a Pod, as `go/crowded --pods` does with controller-runtime.
import { controller, defineOperator, run } from "../../../packages/keelson/src/index.ts";
import { Pod } from "../../../packages/keelson/src/kinds.ts";
import { Mirror } from "./mirror.ts";

const pods = controller("pod-owner")
  .for(Mirror)
  .owns(Pod)
  .reports("Ready")
  .reconcile(async ({ metadata: { name } }, ctx) => {
    await ctx.apply(Pod, { metadata: { name }, spec: { containers: [{ name: "main", image: "example.com/main" }] } });
    ctx.status.keys = (await ctx.children(Pod)).length;
  });

await run(defineOperator({ name: "mirror-operator", setup: (manager) => void manager.add(pods) }));
