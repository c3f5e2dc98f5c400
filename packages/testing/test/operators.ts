// An operator that uses most of what the harness offers.
import { z } from "zod";
import { defineKind } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import { controller, waiting } from "@keelson/builder";
import { defineOperator } from "@keelson/manager";
import { certificates, deny, webhookServer } from "@keelson/webhook";

export const group = "harness.test.keelson.dev";

export const Note = defineKind({
  group,
  version: "v1",
  kind: "Note",
  spec: z.object({ text: z.string() }),
  status: z.object({ runs: z.int().optional() }),
});

const config = z.object({ prefix: z.string().default(""), webhooks: z.boolean().default(false) });

export const notes = defineOperator({
  name: "notes",
  installs: [Note],
  config,
  setup(manager, { prefix, webhooks }) {
    manager.add(
      controller("note")
        .for(Note)
        .owns(ConfigMap)
        .reports("Ready")
        .finalize(() => {})
        .reconcile(async (note, ctx) => {
          const { text } = note.spec;
          if (text === "wait") return waiting("Asked", "The note says so");
          if (text === "throw") throw new Error("the note says so");
          if (text === "tick") {
            ctx.status.runs = (ctx.status.runs ?? 0) + 1;
            ctx.requeueAfter("1h");
          }
          await ctx.apply(ConfigMap, { metadata: { name: note.metadata.name }, data: { text: prefix + text } });
        }),
    );
    if (!webhooks) return;
    const certs = certificates();
    manager.add(certs);
    manager.add(
      webhookServer({ certs }).validate(Note, ({ spec }) =>
        spec.text ? undefined : deny("spec.text", `${prefix}empty`),
      ),
    );
  },
});
