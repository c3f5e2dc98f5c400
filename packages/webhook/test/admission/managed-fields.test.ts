import jsonPatch from "fast-json-patch";
import { expect, test, vi } from "vitest";
import { deepFreeze, systemClock } from "@keelson/api";
import { Pod } from "@keelson/api/kinds";
import { admit, type AdmissionResponse } from "../../src/admission/admit.ts";
import { handlersOf } from "../../src/builder/builder.ts";
import { certificates, webhookServer } from "../../src/index.ts";
import { parseReview } from "../../src/json/managed-fields.ts";
import { parseBody, scan } from "../../src/json/parse.ts";

const entry = (manager: string) => ({ manager, fieldsV1: { "f:spec": { 'k:{"name":"a]"}': {} } } });
const podOf = (manager: string, note: string) => ({
  metadata: { name: "a", annotations: { note }, managedFields: [entry(manager)], labels: { by: manager } },
  spec: { containers: [{ name: "a", image: manager }] },
});

function reviewOf(object: unknown, oldObject: unknown = null): Buffer {
  const kind = { group: "", version: "v1", kind: "Pod" };
  const request = { uid: "1", kind, operation: oldObject ? "UPDATE" : "CREATE", object, oldObject };
  return Buffer.from(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request }));
}

function answer(body: Buffer, handler: (pod: any, context: any) => unknown, parse = parseReview): AdmissionResponse {
  const hooks = webhookServer({ certs: certificates() }).mutate(
    Pod,
    { operations: ["CREATE", "UPDATE"] },
    (pod, context) => void handler(pod, context),
  );
  const log: any = { error() {}, child: () => log };
  const deps: any = { log, clock: systemClock, onFailure: (error: Error) => expect.unreachable(error.stack) };
  return admit(handlersOf(hooks).webhooks[0]!, parse(body, scan(body)), deps, Infinity) as AdmissionResponse;
}

const edits: Record<string, (pod: any, context: any) => unknown> = {
  nothing: () => {},
  label: (pod) => (pod.metadata.labels.x = "y"),
  sidecar: (pod) => pod.spec.containers.push({ name: "b", image: "b" }),
  read: (pod) => (pod.metadata.annotations.seen = JSON.stringify(pod.metadata)),
  clone: (pod) => (pod.metadata = structuredClone(pod.metadata)),
  spread: (pod) => (pod.metadata = { ...pod.metadata, generateName: "a-" }),
  editEntry: (pod) => pod.metadata.managedFields?.forEach((each: any) => (each.manager = "other")),
  push: (pod) => pod.metadata.managedFields?.push(entry("other")),
  assign: (pod) => (pod.metadata.managedFields = [entry("other")]),
  unset: (pod) => (pod.metadata.managedFields = undefined),
  remove: (pod) => delete pod.metadata.managedFields,
  replaceMetadata: (pod) => (pod.metadata = { name: "a", annotations: {}, labels: {} }),
  moveToNew: (pod) => (pod.extra = pod.metadata),
  moveOverOld: (pod) => (pod.spec.containers[0] = pod.metadata),
  takeOld: (pod, { old }) => old && (pod.metadata = old.metadata),
  readRequest: (pod, { request }) => (pod.metadata.annotations.sent = JSON.stringify(request.object)),
};

test.each([
  ["a create", reviewOf(podOf("new", "plain"))],
  ["an update with text beyond ASCII", reviewOf(podOf("néw", '😀 "managedFields":['), podOf("öld", ""))],
])("in %s, any two edits give the answer that they give when all is parsed at once", (_, body) => {
  for (const [firstName, first] of Object.entries(edits)) {
    for (const [secondName, second] of Object.entries(edits)) {
      const handler = (pod: any, context: any) => [first(pod, context), second(pod, context)];
      expect(answer(body, handler), `${firstName}, ${secondName}`).toEqual(answer(body, handler, parseBody));
    }
  }
});

test("managedFields are parsed only once they are read, even from a frozen object or after the answer", () => {
  const [object, old] = [podOf("new", ""), podOf("old", "")];
  const parse = vi.spyOn(JSON, "parse");
  let kept: any;
  const { patch } = answer(reviewOf(object, old), (pod, context) => {
    pod.metadata.labels.x = "y";
    Object.freeze(pod.metadata);
    kept = { pod, old: context.old };
  });
  const parsed = parse.mock.calls.map(([text]) => text).join();
  parse.mockRestore();
  expect(parsed).toContain("containers");
  expect(parsed).not.toContain("fieldsV1");
  const patched = jsonPatch.applyPatch(structuredClone(object), JSON.parse(atob(patch!))).newDocument;
  expect(patched.metadata).toEqual({ ...object.metadata, labels: { by: "new", x: "y" } });
  expect(deepFreeze(kept)).toEqual({ pod: patched, old });
});

test("a field of the same name elsewhere, or of another type, is left as it is", () => {
  const pod = podOf("new", "");
  const data = { managedFields: [1] };
  for (const object of [
    { ...pod, spec: data },
    { metadata: { managedFields: [] }, spec: data, status: data, more: data },
    { metadata: { 'x"managedFields': [1] } },
    { metadata: { managedFields: null }, spec: { template: pod } },
  ]) {
    const body = reviewOf(object, pod);
    expect(parseReview(body, scan(body)).value).toEqual(JSON.parse(body.toString()));
  }
});

test("what follows managedFields must still be JSON", () => {
  const body = Buffer.from(`{"request":{"object":{"metadata":{"managedFields":[].0}}}}`);
  expect(() => parseReview(body, scan(body))).toThrow("the body is not valid JSON");
});

test("a field named __proto__ stays a field beside an edit", () => {
  const labels = JSON.parse('{"__proto__":"a","b":"c"}');
  const { patch } = answer(reviewOf({ metadata: { labels } }), (pod) => (pod.metadata.labels.b = "d"));
  expect(JSON.parse(atob(patch!))).toEqual([{ op: "replace", path: "/metadata/labels/b", value: "d" }]);
});
