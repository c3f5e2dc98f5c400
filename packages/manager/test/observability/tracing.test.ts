import { expect, onTestFinished, test, vi } from "vitest";
import { createLogger } from "../../src/observability/log.ts";
import { loadTracer } from "../../src/observability/tracing/start.ts";

test("an SDK that an older copy of OpenTelemetry's API has registered is reported", async () => {
  vi.stubGlobal(Symbol.for("opentelemetry.js.api.1"), { version: "1.9.0", trace: {} });
  onTestFinished(() => void vi.unstubAllGlobals());
  const lines: string[] = [];
  expect(await loadTracer(createLogger({ destination: { write: (line) => void lines.push(line) } }))).toBeUndefined();
  expect(lines).toEqual([expect.stringContaining("@opentelemetry/api 1.9.0, which is older")]);
});
