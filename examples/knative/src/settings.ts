import { configMapStore, parseDuration, z } from "keelson";
import type { Manager, Runnable } from "keelson";
import type { ConfigMapStore } from "keelson/manager";

const autoscaler = z
  .looseObject({
    "min-scale": z.int().min(0).default(0),
    "max-scale": z.int().min(0).default(0).describe("0 means no limit"),
    "stable-window": z
      .string()
      .transform(parseDuration)
      .refine((ms) => ms >= 6000 && ms <= 3_600_000 && ms % 1000 === 0, "expected whole seconds, from 6s to 1h")
      .prefault("60s"),
    "enable-scale-to-zero": z.boolean().default(true),
  })
  .refine(
    (config) => config["max-scale"] === 0 || config["min-scale"] <= config["max-scale"],
    "min-scale must not exceed max-scale",
  );

const defaults = z
  .looseObject({
    "revision-timeout-seconds": z.int().default(300),
    "max-revision-timeout-seconds": z.int().default(600),
  })
  .refine(
    (config) => config["revision-timeout-seconds"] <= config["max-revision-timeout-seconds"],
    "revision-timeout-seconds must not exceed max-revision-timeout-seconds",
  );

const features = z.looseObject({
  "multi-container": z
    .string()
    .toLowerCase()
    .pipe(z.enum(["enabled", "disabled", "allowed"]))
    .catch("enabled"),
});

const logging = z.looseObject({
  "loglevel.autoscaler": z.enum(["debug", "info", "warn", "error", "fatal"]).optional(),
});

export type Settings = {
  readonly autoscaler: ConfigMapStore<z.output<typeof autoscaler>>;
  readonly defaults: ConfigMapStore<z.output<typeof defaults>>;
  readonly features: ConfigMapStore<z.output<typeof features>>;
};

/** Knative's three ConfigMaps, which must all be good at start-up. */
export function settingsStores(): Settings {
  return {
    autoscaler: configMapStore({ name: "config-autoscaler", schema: autoscaler, startup: "fail" }),
    defaults: configMapStore({ name: "config-defaults", schema: defaults, startup: "fail" }),
    features: configMapStore({ name: "config-features", schema: features, startup: "fail" }),
  };
}

/** Makes the log's level follow `config-logging`. Where that names none, `--log-level` holds. */
export function liveLogLevel(log: Manager["log"]): Runnable {
  const fallback = log.level;
  return configMapStore({
    name: "config-logging",
    schema: logging,
    startup: "defaults",
    onChange(current) {
      log.level = current["loglevel.autoscaler"] ?? fallback;
    },
  });
}
