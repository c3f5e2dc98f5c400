import { expect, test } from "vitest";
import { command } from "../../src/commands/dev.ts";

test("keelson dev refuses a dry run in a cluster that it would install into", async () => {
  const input = { flags: { kubeconfig: "absent" }, operands: ["absent"], rest: ["--dry-run"] };
  await expect(command.run(input as never)).rejects.toThrow("would really install");
});
