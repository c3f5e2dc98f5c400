import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { slowFiles } from "./hack/checks/slow.ts";

// Operators that tests start as processes then skip compiling what an earlier one has compiled.
process.env.NODE_COMPILE_CACHE ??= fileURLToPath(new URL("node_modules/.cache/node", import.meta.url));

const long = process.env.KEELSON_LONG === "1";
const exclude = ["**/node_modules/**", "**/fixtures/**"];
// As long as `until` waits. The default of one second is too short for a busy machine.
const expect = { poll: { timeout: 30_000 } };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          expect,
          include: ["packages/*/test/**/*.test.ts", "hack/**/*.test.ts"],
          exclude: [...exclude, "**/*.cluster.test.ts"],
          testTimeout: long ? 600_000 : 30_000,
          maxWorkers: "100%",
          sequence: { groupOrder: 0 },
        },
      },
      {
        test: {
          name: "cluster",
          expect,
          include: ["packages/*/test/**/*.cluster.test.ts", "e2e/**/*.test.ts", "examples/*/test/**/*.test.ts"],
          exclude: [...exclude, "e2e/pod/**", ...(long ? [] : slowFiles)],
          globalSetup: ["vitest.setup.ts"],
          testTimeout: long ? 1_800_000 : 120_000,
          hookTimeout: 180_000,
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
