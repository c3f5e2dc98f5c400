/**
 * Test files that only `hack/test --long` runs, so that `hack/test` stays well under 15 minutes. They are not even
 * loaded otherwise, so nothing in them asks for `long` or `rounds`. One slow test in a quick file has `runIf(long)`.
 */
export const slowFiles: readonly string[] = [
  "e2e/certificates/loss.test.ts",
  "e2e/certificates/rotation.test.ts",
  "e2e/cli/bundles.test.ts",
  "e2e/explore/data-loss.test.ts",
  "e2e/explore/explore.test.ts",
  "e2e/shipping/guide.test.ts",
  "e2e/upgrade/release-docs.test.ts",
  "examples/katalyst/test/katalyst.test.ts",
  "examples/katib/test/katib.test.ts",
  "examples/knative/test/knative.test.ts",
  "examples/ocm/test/ocm.test.ts",
  "examples/postgres/test/cluster-faults.test.ts",
  "examples/ssp/test/ssp.test.ts",
];
