// V8's sampling profilers, through a session inside the process: no inspector port is opened. A profile holds functions'
// names and places, with times or sizes, and never a value.
import { Session } from "node:inspector/promises";
import { sleep, systemClock } from "@keelson/api";

/** What can be profiled. */
export type ProfileType = "cpu" | "allocations";

/** Samples for a time, or until `signal` is aborted, and gives the JSON that Chrome's developer tools open. */
export async function takeProfile(type: ProfileType, seconds: number, signal: AbortSignal): Promise<string> {
  const session = new Session();
  session.connect();
  try {
    if (type === "cpu") {
      await session.post("Profiler.enable");
      await session.post("Profiler.start");
    } else {
      // Without these it would show only what is still alive at the end.
      const collected = { includeObjectsCollectedByMajorGC: true, includeObjectsCollectedByMinorGC: true };
      // V8 keeps a record of every sample, so a longer profile takes them further apart.
      const samplingInterval = 32_768 * Math.ceil(seconds / 3);
      await session.post("HeapProfiler.startSampling", { samplingInterval, ...collected });
    }
    await sleep(systemClock, seconds * 1000, signal);
    const { profile } = await (type === "cpu"
      ? session.post("Profiler.stop")
      : session.post("HeapProfiler.stopSampling"));
    return JSON.stringify(profile, withoutData);
  } finally {
    session.disconnect();
  }
}

/** V8 names a regular expression by its pattern, and a module may be its own URL. Either can be made from an object. */
function withoutData(key: string, value: unknown): unknown {
  if (key === "functionName" && /^RegExp\b.*?: /s.test(value as string)) return "(regular expression)";
  return key === "url" && (value as string).startsWith("data:") ? "data:" : value;
}
