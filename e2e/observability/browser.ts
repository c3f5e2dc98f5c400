import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** Starts the Chromium or Chrome that is on PATH, or that KEELSON_CHROMIUM names. */
export function launchChromium() {
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)));
  const executablePath = process.env.KEELSON_CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath)
    throw new Error("These tests need Chromium. Install it, or name its program in KEELSON_CHROMIUM");
  const quiet = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath, args: quiet });
}
