import { expect, test } from "vitest";
import { overlap } from "../../src/deploy/other-installs.ts";
import { duringRollout } from "../../src/deploy/webhooks.ts";

test.each([
  [{}, {}, true],
  [{ namespaces: ["a"] }, {}, true],
  [{ namespaces: ["a", "b"] }, { namespaces: ["b"] }, true],
  [{ namespaces: ["a"] }, { namespaces: ["b"] }, false],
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

const entry = (name: string, path: string, failurePolicy = "Fail") => ({
  name,
  failurePolicy,
  clientConfig: { service: { path } },
});

test("a webhook that must not be skipped moves only to a path that the running Pods serve", () => {
  const [from, to] = [entry("m.o.v", "/from"), entry("m.o.v", "/to")];
  expect(() => duringRollout([from], [to])).toThrow("m.o.v moves from /from to /to");
  expect(duringRollout([from, entry("n.e.w", "/to")], [to])).toEqual([entry("n.e.w", "/to")]);
  const [v1, v2] = [entry("m.o.v", "/validate-x-dev-v1-site"), entry("m.o.v", "/validate-x-dev-v2beta1-site")];
  expect(duringRollout([v1], [v2])).toEqual([v1]);
});

test("during a rollout, only what both releases serve is called, and an optional webhook that moves is called at both paths", () => {
  const live = [
    entry("a.b.c", "/kept"),
    entry("d.e.f", "/gone"),
    entry("validate.site.v1.x.dev", "/v1"),
    entry("m.o.v", "/from", "Ignore"),
  ];
  const wanted = [
    entry("renamed.b.c", "/kept"),
    entry("g.h.i", "/added"),
    entry("validate.site.v2.x.dev", "/v2"),
    entry("m.o.v", "/to", "Ignore"),
  ];
  const meanwhile = duringRollout(live, wanted);
  expect(meanwhile.map((each) => `${each.clientConfig.service!.path} ${each.failurePolicy}`)).toEqual([
    "/kept Fail",
    "/v1 Fail",
    "/from Ignore",
    "/to Ignore",
  ]);
  expect(duringRollout(meanwhile, wanted)).toEqual(meanwhile);
});
