import { parseDuration } from "@keelson/api";
import type { ManageOptions, RateLimit } from "../types/managed.ts";
import { aboveZero, rateLimitOf } from "./options.ts";

const longestName = 50;

/** The options of `manage`, checked, in milliseconds and with their defaults. */
export interface ManageSettings extends Pick<ManageOptions, "name" | "retain" | "observeOnly"> {
  readonly poll: number;
  readonly timeout: number;
  readonly lag: number;
  readonly rateLimit: Required<RateLimit> | undefined;
}

export function manageSettingsOf(controller: string, options: ManageOptions): ManageSettings {
  const { name, poll = "1m", timeout = "1m", lag = "30s", rateLimit } = options;
  if (typeof name !== "string" || name === "" || name.length > longestName) {
    throw new Error(
      `Controller ${controller}: .manage() needs a name of 1 to ${longestName} characters, such as "bucket"`,
    );
  }
  return {
    ...options,
    poll: aboveZero(controller, "poll", parseDuration(poll)),
    timeout: aboveZero(controller, "timeout", parseDuration(timeout)),
    lag: parseDuration(lag) === 0 ? 0 : aboveZero(controller, "lag", parseDuration(lag)),
    rateLimit: rateLimit && rateLimitOf(controller, rateLimit),
  };
}
