import { expect, test } from "vitest";
import { finalizes } from "../../src/deploy/finalized-by.ts";
import { overlap } from "../../src/deploy/other-installs.ts";
import { duringRollout, refuseMove } from "../../src/deploy/webhooks.ts";

test.each([
  [{}, {}, true],
  [{ namespaces: ["a"] }, {}, true],
  [{ namespaces: ["a", "b"] }, { namespaces: ["b"] }, true],
  [{ namespaces: ["a"] }, { namespaces: ["b"] }, false],
  [{ namespaceSelector: "tier=gold" }, {}, true],
  [{ namespaceSelector: "tier=gold" }, { namespaceSelector: "tier=free" }, false],
  [{ namespaceSelector: "gold=true" }, { namespaceSelector: "free=true" }, true],
  [{ namespaceSelector: "tier=gold" }, { namespaces: ["lab"] }, true],
  [{ namespaceSelector: "tier=gold,kubernetes.io/metadata.name!=lab" }, { namespaces: ["lab"] }, false],
  [{ namespaceSelector: "tier=gold", selector: "a" }, { namespaceSelector: "tier=gold", selector: "!a" }, false],
  [{ selector: "team=a" }, { selector: "team=b" }, false],
  [{ selector: "team=a" }, { selector: "tier=b" }, true],
  [{ selector: "team" }, { selector: "!team" }, false],
  [{ selector: "team" }, { selector: "team notin (a,b)" }, true],
  [{ selector: "team in (a,b)" }, { selector: "team notin (a,b)" }, false],
  [{ controllers: ["a"] }, { controllers: ["-a"] }, false],
  [{ controllers: ["-b"] }, { controllers: ["-a"] }, true],
  [{ controllers: ["a"] }, {}, true],
])("%j and %j overlap: %s", (a, b, expected) => {
  const all = { namespaces: [], selector: "", controllers: [] };
  expect([overlap({ ...all, ...a }, { ...all, ...b }), overlap({ ...all, ...b }, { ...all, ...a })]).toEqual([
    expected,
    expected,
  ]);
});

const entry = (name: string, path: string) => ({ name, clientConfig: { service: { path } } });

test("under cert-manager a webhook keeps its path, but for its kind's version", () => {
  const metadata = { name: "a", annotations: { "cert-manager.io/inject-ca-from": "a/b" } };
  const moving = (from: string, to: string) => () =>
    refuseMove([entry("m.o.v", from)], { apiVersion: "", kind: "", metadata, webhooks: [entry("m.o.v", to)] });
  expect(moving("/from", "/to")).toThrow("m.o.v moves from /from to /to");
  expect(moving("/validate-x-dev-v1-site", "/validate-x-dev-v2beta1-site")).not.toThrow();
});

test("a webhook that changes its name and path is called throughout, or the release is refused", () => {
  const on = (resource: string, name: string) => ({
    ...entry(name, `/${name}`),
    rules: [{ apiGroups: ["x.dev"], resources: [resource], operations: ["CREATE"] }],
  });
  const [old, next] = [on("sites", "old"), on("sites", "next")];
  expect(duringRollout([old, on("pages", "gone")], [next])).toEqual([old]);
  expect(duringRollout([old, next], [next])).toEqual([next]);
  expect(duringRollout([old], [on("sites/status", "next")])).toEqual([]);
  const deploying =
    (webhooks: object[], annotations = {}) =>
    () =>
      refuseMove([old], { apiVersion: "", kind: "", metadata: { name: "a", annotations }, webhooks });
  expect(deploying([next])).not.toThrow();
  expect(deploying([next, on("*", "more")])).toThrow("old goes and next, more comes");
  expect(deploying([{ ...next, objectSelector: { matchLabels: { a: "b" } } }])).toThrow("keep its path");
  expect(deploying([next], { "cert-manager.io/inject-ca-from": "a/b" })).toThrow("keep its path");
});

test("during a rollout, only what both releases serve is called", () => {
  const kept = [entry("a.b.c", "/kept"), entry("validate.site.v1.x.dev", "/v1"), entry("m.o.v", "/from")];
  const wanted = [
    entry("renamed.b.c", "/kept"),
    entry("g.h.i", "/added"),
    entry("validate.site.v2.x.dev", "/v2"),
    entry("m.o.v", "/to"),
  ];
  expect(duringRollout([...kept, entry("d.e.f", "/gone")], wanted)).toEqual(kept);
});

test.each([
  ["tier=free", { tier: "gold" }, "home/gold", false],
  ["tier=free", {}, "home/gold", false],
  ["tier=free", { tier: "free" }, "home/gold", true],
  ["tier=free", {}, "home/free", true],
  ["tier=free", {}, undefined, true],
  ["tier=free", undefined, "home/gold", true],
  ["tier=free,kubernetes.io/metadata.name!=lab", {}, undefined, false],
])(
  "the install for %s, in a namespace with %j, finalizes what %s served: %s",
  (namespaceSelector, labels, by, wanted) => {
    const install = {
      namespace: "home",
      name: "free",
      namespaces: [],
      namespaceSelector,
      selector: "",
      controllers: [],
    };
    const annotations = by ? { "keelson.dev/install-0123456789": by } : undefined;
    const object = { namespace: "lab", name: "a", uid: "1", resourceVersion: "1", creationTimestamp: "", annotations };
    expect(finalizes(install, object, labels)).toBe(wanted);
  },
);
