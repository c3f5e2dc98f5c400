import { expect, test } from "vitest";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { certificates, deny, webhookServer } from "@keelson/webhook";
import { callWebhook } from "../../src/index.ts";

const secret = { apiVersion: "v1", kind: "Secret", data: { value: btoa("hunter2") } } as const;
const metadata = { namespace: "default", name: "db" };

test("a handler's error holds no value of a Secret that it read or was asked about", async () => {
  const fail = (data?: Readonly<Record<string, string>>) => {
    throw new Error("cannot sign in", { cause: new Error(`${atob(data!.value!)} is wrong`) });
  };
  const hooks = webhookServer({ certs: certificates() })
    .reads(Secret)
    .validate(ConfigMap, async (_object, ctx) => fail((await ctx.get(Secret, "db"))?.data))
    .mutate(Secret, ({ data }) => fail(data));
  const objects = [{ ...secret, metadata }];
  for (const { message } of [
    await callWebhook(hooks, "validate", { kind: ConfigMap, object: { metadata }, objects }),
    await callWebhook(hooks, "mutate", { kind: Secret, object: objects[0] }),
  ]) {
    expect(message).toMatch(/failed: cannot sign in \(\[redacted\] is wrong\)$/);
  }
});

test("nor does a denial or a warning", async () => {
  const text = "hunter2 at postgres://admin:other@db";
  const clean = "[redacted] at postgres://[redacted]@db";
  for (const [denial, ending] of [
    [deny(text), clean],
    [deny("data.url", text), `data.url: ${clean}`],
  ] as const) {
    const hooks = webhookServer({ certs: certificates() })
      .reads(Secret)
      .validate(ConfigMap, async (_object, ctx) => {
        ctx.warn(text);
        await ctx.get(Secret, "db");
        return denial;
      });
    const objects = [{ ...secret, metadata }];
    const answer = await callWebhook(hooks, "validate", { kind: ConfigMap, object: { metadata }, objects });
    expect(answer).toMatchObject({ allowed: false, message: expect.stringContaining(ending), warnings: [clean] });
    expect(JSON.stringify(answer)).not.toContain("hunter2");
  }
});
