import { expect, test } from "vitest";
import { addressOf } from "../../src/proxies/requests.ts";

test.each([
  ["/version", {}],
  ["/apis/apps/v1", { group: "apps" }],
  ["/api/v1/pods", { resource: "pods" }],
  ["/api/v1/namespaces/a", { resource: "namespaces", name: "a" }],
  ["/api/v1/namespaces/a/finalize", { resource: "namespaces", name: "a", subresource: "finalize" }],
  ["/api/v1/namespaces/a/pods", { namespace: "a", resource: "pods" }],
  [
    "/apis/apps/v1/namespaces/a/deployments/b/scale",
    { group: "apps", namespace: "a", resource: "deployments", name: "b", subresource: "scale" },
  ],
])("%s is read as the API server reads it", (path, parts) => {
  expect(addressOf(path)).toEqual({ group: "", namespace: "", resource: "", name: "", subresource: "", ...parts });
});
