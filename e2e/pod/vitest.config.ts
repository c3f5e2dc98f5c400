import { defineConfig } from "vitest/config";

// An emulated guest is ten to twenty times slower than its host. Each test builds on the one before it.
export default defineConfig({
  test: { include: ["e2e/pod/*.test.ts"], testTimeout: 900_000, hookTimeout: 1_800_000, bail: 1 },
});
