import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { rounds, seeded } from "../../packages/controlplane/test/support.ts";
import { keelsonCommand, startNode } from "../support/cli.ts";

const root = join(import.meta.dirname, "../..");
const examples = readdirSync(join(root, "examples")).filter((name) => !["node_modules", "package.json"].includes(name));
const commands = examples.map(
  (name) => /^hack\/run keelson (dev .*)$/m.exec(readFileSync(join(root, "examples", name, "README.md"), "utf8"))?.[1],
);

test("keelson dev runs an example by the command in its README", async () => {
  expect(commands).toEqual(examples.map((name) => expect.stringContaining(`examples/${name}`)));
  const first = seeded().int(0, commands.length - 1);
  for (let round = 0; round < rounds(1, commands.length); round++) {
    const command = commands[(first + round) % commands.length]!;
    await using dev = startNode([keelsonCommand, ...command.split(" ")], { cwd: root });
    await dev.next(/ is running/);
    expect(await dev.interrupt(), dev.output()).toBe(0);
  }
});
