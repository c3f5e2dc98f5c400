// A controller that uses most of what a reconcile can do.
import { z } from "zod";
import { defineKind, ownNamespace } from "@keelson/api";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { controller, stalled, waiting } from "@keelson/builder";
import { group } from "../operators.ts";

export const Shop = defineKind({
  group,
  version: "v1",
  kind: "Shop",
  spec: z.object({
    shelves: z.array(z.string()).default([]),
    sign: z.object({ text: z.string().default("open"), colour: z.string().optional() }).prefault({}),
    mood: z.string().optional(),
  }),
  status: z.object({ till: z.string(), shelves: z.int().optional() }),
});

export function shops(tills = new Set<string>()) {
  return controller("shop")
    .for(Shop)
    .owns(ConfigMap)
    .reads(Secret, { labelSelector: "licence" })
    .reports("Ready")
    .finalize(async ({ metadata }, ctx) => {
      await ctx.step("close till", () => void tills.delete(metadata.name));
    })
    .reconcile(async (shop, ctx) => {
      const { metadata, spec } = shop;
      const licence = await ctx.get(Secret, "licence");
      if (!licence) return waiting("NoLicence", "The Secret licence is missing");
      if (spec.mood === "stall") return stalled("Closed", "The owner says so");
      if (spec.mood === "throw") throw new Error(`the licence ${atob(licence.data!.key!)} has expired`);
      if (spec.mood === "stray") await ctx.apply(ConfigMap, { metadata: { name: "x", namespace: "kube-system" } });
      if (!(await ctx.step("find till", { reads: true }, () => tills.has(metadata.name)))) {
        await ctx.step("open till", () => void tills.add(metadata.name));
        ctx.events.normal(shop, "Opened", "The till is open");
      }
      const { text, colour } = spec.sign;
      for (const name of spec.shelves) {
        await ctx.apply(ConfigMap, { metadata: { name }, data: { text, ...(colour && { colour }) } });
      }
      await ctx.prune(ConfigMap);
      ctx.status.till = metadata.name;
      ctx.status.shelves = (await ctx.children(ConfigMap)).length;
      ctx.requeueAfter("1h");
    });
}

export const licence = {
  metadata: { name: "licence", labels: { licence: "yes" } },
  stringData: { key: "hunter2-hunter2" },
};

/** It means the operator's token, and by a bare name gets the one beside the Shop. */
export const misreadsToken = controller("token")
  .for(Shop)
  .owns(Secret)
  .reads(Secret, { namespace: ownNamespace })
  .reports("Ready")
  .reconcile(async ({ spec }, ctx) => {
    const namespace = spec.mood === "careful" ? ctx.operator.namespace : undefined;
    if (!(await ctx.get(Secret, { namespace, name: "token" }))) return waiting("NoToken", "There is no token");
    ctx.status.till = "paid";
  });
