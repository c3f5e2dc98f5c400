import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { resolveBinaries } from "keelson/controlplane";
import { expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../../examples/postgres/demo/postgres.ts";
import { execute, keelson, keelsonCommand, startNode } from "../support/cli.ts";
import { repository } from "../support/install.ts";

/** For each example, what its README has the reader do with kubectl, and what the last command then shows. */
const tours: Record<string, [commands: string[], shown: RegExp]> = {
  katalyst: [["get cnc n1 -o yaml"], /pool-a/],
  katib: [["get jobs -n kubeflow"], /grid-/],
  knative: [
    [
      'patch podautoscaler hello-00001 --subresource status --type merge --patch {"status":{"desiredScale":3,"actualScale":1}}',
      "get spa hello-00001 -o jsonpath={.status}",
    ],
    /"desiredScale":3/,
  ],
  ocm: [["get manifestworks -n east"], /log-shipper/],
  postgres: [
    ["create secret generic postgres-admin -n postgres-operator-system LOGIN", "get pgrole shop"],
    /shop +.*True/,
  ],
  site: [["apply -f examples/site/samples", "get site hello"], /hello +.*True/],
  // These come from a file beside its source.
  ssp: [["apply -f examples/ssp/samples/ssp.yaml", "get templates -A"], /fedora/],
};

const examples = readdirSync(join(repository, "examples")).filter(
  (name) => !["node_modules", "package.json"].includes(name),
);

test.each(examples)("%s does what its README says, from its bundle", async (name) => {
  const [commands, shown] = tours[name] ?? expect.fail(`Add a tour of examples/${name} to this file.`);
  const scratch = mkdtempSync(join(tmpdir(), "keelson-bundle-"));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const [example, out, project] = [join(repository, "examples", name), join(scratch, "out"), join(scratch, "project")];
  const built = await keelson("build", example, "--out", out);
  expect(built.code, built.stderr).toBe(0);
  const files = readdirSync(out, { recursive: true, encoding: "utf8" }).filter((path) => !path.endsWith(".map"));
  // The build copies pg-types whole, as it does any package that may need sloppy mode.
  if (name === "postgres") expect(built.stderr.match(/(?<=Copied the package )\S+/g)).toEqual(["pg-types"]);
  else expect(files.filter((path) => path.includes("node_modules"))).toEqual([]);
  if (name === "site") expect(files.reduce((sum, path) => sum + statSync(join(out, path)).size, 0)).toBeLessThan(3e6);

  // For keelson dev, this project has the example's manifests and runs the bundle.
  mkdirSync(join(project, "src"), { recursive: true });
  symlinkSync(join(repository, "examples/node_modules"), join(project, "node_modules"));
  const specifier = (path: string) => JSON.stringify(pathToFileURL(path));
  writeFileSync(
    join(project, "src/operator.ts"),
    `export { default } from ${specifier(join(example, "src/operator.ts"))};`,
  );
  writeFileSync(join(project, "src/main.ts"), `import ${specifier(join(out, "main.js"))};`);
  const [, flags] = /^hack\/run keelson dev \S+(.*)$/m.exec(readFileSync(join(example, "README.md"), "utf8"))!;
  await using dev = startNode([keelsonCommand, "dev", project, ...flags!.split(" ").filter(Boolean)], {
    cwd: repository,
  });
  const [, kubeconfig] = await dev.next(/export KUBECONFIG=(\S+)\n/);

  const { kubectl } = await resolveBinaries(["kubectl"]);
  await using postgres = name === "postgres" ? await startPostgres() : undefined;
  const login = Object.entries(postgres?.admin ?? {}).map(([key, value]) => `--from-literal=${key}=${value}`);
  for (const command of commands) {
    const args = command
      .replace("LOGIN", login.join(" "))
      .split(" ")
      .map((word) => word.replace(/^examples\//, `${repository}/$&`));
    const run = () => execute(kubectl, ["--kubeconfig", kubeconfig!, "--cache-dir", scratch, ...args]);
    const stdout = expect.stringMatching(command === commands.at(-1) ? shown : /./);
    await expect.poll(run, { timeout: 60_000, interval: 300 }).toMatchObject({ code: 0, stdout });
  }
  expect(await dev.interrupt(), dev.output()).toBe(0);
});
