// Follows each how-to guide. A page's `text` blocks are assertions already; these add what its prose promises.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { connect } from "keelson/client";
import { freePort, startControlPlane } from "keelson/controlplane";
import { ConfigMap, Lease, ReplicaSet, Secret } from "keelson/kinds";
import { afterAll, describe, test } from "vitest";
import { long, until } from "../../packages/controlplane/test/support.ts";
import { startNode } from "../support/cli.ts";
import type { Running } from "../support/cli.ts";
import { startDev } from "./dev.ts";
import { leaveGoOperator } from "./go-operator.ts";
import { openPage } from "./page.ts";
import type { Page } from "./page.ts";
import { startPod } from "./pod.ts";

// The guides give kubectl short names such as `database`, which other tests' kinds have too on the shared control plane.
const harness = { controlPlane: await startControlPlane() };
afterAll(() => harness.controlPlane.stop());

describe.concurrent("the guide to", () => {
  test("following a reference", async () => {
    await using page = await openPage("docs/guides/following-a-reference.md", { harness });
    await page.follow();
  });

  test("a generated password", async ({ expect }) => {
    await using page = await openPage("docs/guides/generated-password.md", { harness });
    const password = async () => {
      await page.harness.settled();
      const { password, uri } = (await page.harness.get(Secret, "orders")).data!;
      expect(atob(uri!)).toBe(`postgres://app:${atob(password!)}@orders`);
      return password;
    };
    await page.follow("Try it");
    const first = await password();
    await page.harness.operator.restart();
    expect(await password()).toBe(first);
    await page.follow("Rotate it");
    const second = await password();
    await page.follow();
    expect(new Set([first, second, await password()]).size).toBe(3);
  });

  test("adopting objects", async ({ expect }) => {
    await using page = await openPage("docs/guides/adopting-objects.md", { harness });
    await page.follow("Try it");
    const { metadata, data } = await page.harness.get(ConfigMap, "home");
    expect([data!.html, metadata.ownerReferences]).toEqual(["old", undefined]);
    await page.follow();
    expect((await page.harness.get(ConfigMap, "home")).metadata.uid).toBe(metadata.uid);
  });

  test("an outside resource", async ({ expect }) => {
    await using page = await openPage("docs/guides/outside-resource.md", { harness });
    await page.follow();
    expect(await readdir(join(page.directory, "buckets"))).toEqual([]);
  });

  test("backup and restore", async ({ expect }) => {
    await using page = await openPage("docs/guides/backup-and-restore.md", { harness });
    await page.follow("Back up with kubectl");
    const saved = await page.harness.get(Secret, "admin");
    await page.follow();
    const restored = await page.harness.get(Secret, "admin");
    expect(restored.metadata.uid).not.toBe(saved.metadata.uid);
    expect(restored.data).toEqual(saved.data);
  });

  test("the cache alone", async ({ expect, onTestFinished }) => {
    let program: Running | undefined;
    onTestFinished(async () => program?.[Symbol.asyncDispose]());
    await using page = await openPage("docs/guides/cache-alone.md", {
      harness,
      instead: {
        async "node images.ts"() {
          const env = { ...process.env, KUBECONFIG: page.kubeconfig };
          return (program ??= startNode(["images.ts"], { cwd: page.directory, env })).output();
        },
      },
    });
    await page.follow();
    const lines = page.take("nginx:1.28: blog");
    await until(() => program!.output().endsWith(lines));
    expect(await program!.interrupt()).toBe(0);
  });
});

describe.runIf(long)("the guide to", () => {
  test("a new version, under the real keelson dev", async ({ onTestFinished }) => {
    let dev: Running | undefined;
    onTestFinished(async () => dev?.[Symbol.asyncDispose]());
    await using page: Page = await openPage("docs/guides/new-version.md", {
      kubeconfig: "/dev/null",
      instead: { "npm run dev": async () => void (dev = await startDev(page)) },
    });
    const stages = [
      "Introduce the new version",
      "Serve the new version",
      "Store the new version",
      "Retire the old version",
    ];
    for (const stage of stages) {
      await page.follow(stage);
      await dev!.next(/greeter is reloaded/);
    }
    await until(() =>
      page.run(`kubectl patch greetings.v1.demo.example.com sample --type merge --patch '{"spec":{"text":"Goodbye"}}'`),
    );
    await page.run("kubectl wait --for=jsonpath={.data.message}=Goodbye configmap/sample");
    await dev!.interrupt();
  });

  test("replacing a Go operator", async ({ expect, onTestFinished }) => {
    const [plane, explainPort] = await Promise.all([startControlPlane(), freePort()]);
    const admin = await connect({ kubeconfig: plane.kubeconfig });
    let operator: Running | undefined;
    onTestFinished(async () => {
      await operator?.[Symbol.asyncDispose]();
      await admin.close();
      await plane.stop();
    });
    const { Memcached, sessions, lease } = await leaveGoOperator(admin);
    const pods = async () =>
      (await admin.list(ReplicaSet, { namespace: "default" })).items.map(({ metadata }) => metadata.uid);
    const before = await until(async () => (await pods())[0]);

    await using page = await openPage("docs/guides/replacing-a-go-operator.md", {
      kubeconfig: plane.kubeconfig,
      instead: {
        async "node src/main.ts"(command) {
          const args = [
            ...command.split(" ").slice(1),
            `--explain-port=${explainPort}`,
            "--health-probe-bind-address=0",
          ];
          operator = startNode(args, { cwd: page.directory, env: { ...process.env, KUBECONFIG: plane.kubeconfig } });
        },
        "npx keelson explain": `npx keelson explain --port ${explainPort}`,
        async "npx keelson deploy"(command) {
          const key = { namespace: lease.namespace, name: "memcached-operator" };
          const pod = startPod(plane, key, { directory: page.directory, command: ["src/main.ts"] });
          await Promise.all([page.run(command), pod.then((running) => (operator = running))]);
          expect((await admin.get(Lease, lease))?.spec?.holderIdentity).toBe("go");
          expect(await admin.get(Memcached, sessions)).not.toHaveProperty("status.conditions");
        },
        async "kubectl scale"(command) {
          await page.run(command);
          await admin.patch(Lease, lease, { merge: { spec: { holderIdentity: "" } } });
        },
      },
    });
    await page.follow("Rehearse");
    const rehearsed = await page.run(`npx keelson explain --port ${explainPort} memcached/sessions`);
    expect(rehearsed).toContain("metadata.labels");
    expect(rehearsed).not.toContain("spec.template");
    expect(await operator!.interrupt()).toBe(0);

    await page.follow();
    await page.run(`kubectl patch memcached sessions --type merge --patch '{"spec":{"size":2}}'`);
    await page.run("kubectl wait --for=jsonpath={.status.replicas}=2 deployment/sessions");
    expect(await pods()).toEqual([before]);
    await page.run("kubectl delete memcached sessions --timeout=30s");
  });
});
