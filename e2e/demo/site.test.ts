import { join } from "node:path";
import { expect, test } from "vitest";
import { execute } from "../support/cli.ts";

test("the demo shows the site operator at work, as processes with only the generated RBAC", async () => {
  const { code, stdout, stderr } = await execute(process.execPath, [join(import.meta.dirname, "main.ts")]);
  expect(code, stderr).toBe(0);
  expect(stdout.trimEnd().split("\n")).toEqual(
    [
      /^cluster +a real API server/,
      /^install +namespace, customresourcedefinition, serviceaccount, clusterrole, /,
      /^waiting +controller site waits for certificates: ./,
      /^started +controller site is running/,
      /^defaulted +.*\{"app.kubernetes.io\/name":"site"\} and replicas 1$/,
      /^denied +admission webhook .* spec.image.*pin a tag or digest/,
      /^not ready +PagesMissing: ConfigMap pages does not exist$/,
      /^children +.*Deployment hello and Service hello$/,
      /^ready +readyReplicas 1,/,
      /^drift +.* to 5, and put back to 1$/,
      /^failover +replica (\w+) exited with 0; replica (?!\1)\w+ leads/,
      /^probes +\/healthz 200, \/readyz 200$/,
      /^metric +controller_runtime_reconcile_total\{controller="site",result="success"\} [1-9]/,
    ].map((line) => expect.stringMatching(line)),
  );
});
