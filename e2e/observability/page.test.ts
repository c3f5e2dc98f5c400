// The live page in Chromium. With KEELSON_SCREENSHOTS=FOLDER it also leaves a picture of each view and state there.
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sharedControlPlane } from "keelson/controlplane";
import { ConfigMap } from "keelson/kinds";
import { launchChromium } from "./browser.ts";
import { password, startObserved, startPage } from "./observed.ts";
import type { Observed } from "./observed.ts";
import { long } from "../../packages/controlplane/test/support.ts";

const markup = '<img src=x onerror="document.title=1"> & </td><script>alert(1)</script>';

describe.runIf(long)("the live page", () => {
  let observed: Observed;
  let server: Awaited<ReturnType<typeof startPage>>;
  let browser: Browser;
  beforeAll(async () => {
    await (await sharedControlPlane()).request("POST", "/api/v1/namespaces", { metadata: { name: "checkout" } });
    observed = await startObserved({
      name: "database-operator",
      namespace: "checkout",
      env: { OBSERVED_TENANTS: "20000" },
    });
    [server, browser] = await Promise.all([startPage("--port", String(observed.port)), launchChromium()]);
  });
  afterAll(() => Promise.all([browser?.close(), server?.[Symbol.asyncDispose](), observed?.[Symbol.asyncDispose]()]));

  /** A tab that fails its test on a script's error, a broken policy, or a request to anywhere else. */
  async function open(path: string, prepare?: (page: Page) => Promise<unknown>) {
    const page = await browser.newPage({ viewport: { width: 1200, height: 760 }, reducedMotion: "reduce" });
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (line) => /Content.Security/i.test(line.text()) && problems.push(line.text()));
    page.on("request", (request) => request.url().startsWith(server.url) || problems.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    page.setDefaultTimeout(60_000);
    await prepare?.(page);
    await page.goto(new URL(path, server.url).href);
    return page;
  }

  async function picture(page: Page, name: string, fullPage = true) {
    const folder = process.env.KEELSON_SCREENSHOTS;
    for (const colorScheme of folder ? (["dark", "light"] as const) : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(folder!, `${name}-${colorScheme}.png`), fullPage });
    }
  }

  const see = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
  const texts = (page: Page, selector: string) => page.locator(selector).allInnerTexts();

  test("says that it is loading, and that there is nothing to show", async () => {
    const answer = Promise.withResolvers<void>();
    const page = await open("/objects?controller=database", (tab) =>
      tab.route("**/api/**", (route) => answer.promise.then(() => route.continue())),
    );
    await page.getByRole("status", { name: "Loading" }).waitFor();
    await picture(page, "loading");
    answer.resolve();
    await see(page, "No object matches");
    await picture(page, "empty");
    await page.goto(new URL("/object?controller=database&key=checkout/absent", server.url).href);
    await see(page, "No running controller knows this object");
    await picture(page, "unknown");
  });

  test("shows changes as they happen, the longest unready first, with users' text as text", async () => {
    const page = await open("/");
    await see(page, "200 of 20,000 objects are not ready");
    const { put, reaches, plane, Database } = observed;
    await Promise.all([
      put("orders"),
      put("ledger", { mode: "fails" }),
      put("reports", { mode: "stalls", size: "vast" }),
      put("search", { mode: "waits" }),
    ]);
    await Promise.all([
      reaches("orders", "Reconciled"),
      reaches("search", "Provisioning"),
      reaches("reports", "UnknownSize"),
    ]);
    await Promise.all([put("archive", {}, { "keelson.dev/paused": "true" }), put("sessions", { mode: "hangs" })]);
    for (const [name, hours] of [
      ["search", 50],
      ["reports", 3],
    ] as const) {
      const path = `/apis/${Database.apiVersion}/namespaces/checkout/databases/${name}/status`;
      const { status } = (await plane.request("GET", path)) as any;
      for (const each of status.conditions)
        each.lastTransitionTime = new Date(Date.now() - hours * 3_600_000).toISOString();
      await plane.request("PATCH", path, { status });
    }
    await expect
      .poll(async () => (await texts(page, "table.objects .key")).slice(0, 2), { timeout: 60_000 })
      .toEqual(["checkout/search", "checkout/reports"]);
    await see(page, "usage-report waits for licence");
    await page
      .getByRole("region", { name: "Running now" })
      .getByText(/look up database/)
      .waitFor();
    await picture(page, "overview");

    await put("search", { mode: "waits", message: markup });
    await see(page, markup);
    await page.getByRole("link", { name: "checkout/search" }).first().click();
    await page.locator(".callout").getByText(markup).waitFor();
    expect(await page.locator("main img, main script").count()).toBe(0);
    await put("search", { mode: "waits" });
  });

  test("pages and searches 20,000 objects, and never holds more than a page", async () => {
    const page = await open("/objects");
    await see(page, /^1–100 of 20,0\d\d/);
    await picture(page, "objects", false);
    await page.getByRole("link", { name: "Next page" }).click();
    await see(page, /^101–200 of/);
    expect(await page.locator("tbody tr").count()).toBe(100);
    await page.getByRole("searchbox").fill("tenant-19977 overquota");
    await expect.poll(() => texts(page, "tbody .key"), { timeout: 60_000 }).toEqual(["team-27/tenant-19977"]);
    await page.reload();
    await see(page, "1–1 of 1");
  });

  test("works by keyboard, in light and dark", async () => {
    const page = await open("/queues");
    await see(page, "Latest runs");
    await picture(page, "queues");
    await page.keyboard.press("4");
    await see(page, "the licence server has not answered");
    expect(await texts(page, "table.watches tbody tr")).toContainEqual(expect.stringMatching(/databases[^]*KiB/));
    await picture(page, "runtime");
    await page.keyboard.press("?");
    await page.getByRole("dialog").waitFor();
    await picture(page, "keys", false);
    await page.keyboard.press("Escape");

    await page.keyboard.press("/");
    await page.locator("#search:focus").waitFor();
    await page.keyboard.type("database ledger");
    await see(page, "1–1 of 1");
    for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
    await see(page, "refused the login [redacted]");
    expect(await page.content()).not.toContain(password);
    await picture(page, "failing");
    await page.goBack();
    expect(await page.getByRole("searchbox").inputValue()).toBe("database ledger");

    const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await background()).not.toBe(light);
    await page.keyboard.press("t");
    await page.reload();
    await see(page, "Live");
    expect(await background()).toBe(light);
  });

  test("shows what an object reads and owns, its runs with their steps and fields, and when it runs next", async () => {
    const page = await open("/object?controller=database&key=checkout/orders");
    await see(page, /^In \d+m/);
    expect(await texts(page, "[aria-label=Reads] li")).toEqual([
      expect.stringMatching(/Secret[^]*admin/),
      expect.stringMatching(/absent[^]*tuning/),
    ]);
    expect(await texts(page, "[aria-label='Owns and writes'] .key")).toEqual([
      "checkout/orders-settings",
      "checkout/orders-login",
      "checkout/orders",
    ]);
    await observed.client.create(ConfigMap, { metadata: { namespace: "checkout", name: "tuning" } });
    await see(page, "ConfigMap checkout/tuning appeared");
    await observed.put("orders", {
      size: "large",
      mode: "waits",
      reason: "Resizing",
      message: "The volume is growing to 200 GiB",
    });
    await see(page, "data.size");
    const newest = page.locator(".timeline > li").first();
    for (const text of ["Database checkout/orders changed", "resize database", "data.password", "status.size"])
      await newest.getByText(text).waitFor();
    await picture(page, "object");
    await page.setViewportSize({ width: 1200, height: 950 });
    await picture(page, "readme", false);
    await page.setViewportSize({ width: 420, height: 760 });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(420);
    await picture(page, "narrow");
    await page.setViewportSize({ width: 1200, height: 760 });
    await page.goto(new URL("/object?controller=database&key=checkout/sessions", server.url).href);
    await see(page, "Running now");
    await picture(page, "running");
  });

  test("says when a replica or one answer is missing", async () => {
    const page = await open("/objects");
    await see(page, "checkout/");
    await page.route("**/api/objects*", (route) => route.fulfill({ status: 502, body: "No answer in 8 s." }));
    await page.route("**/api/replicas", async (route) => {
      const { replicas } = await (await route.fetch()).json();
      const pods = [
        { ...replicas[0], pod: "system/operator-a" },
        { ...replicas[0], pod: "system/operator-b", leading: false },
      ];
      await route.fulfill({
        json: { replicas: pods, unreachable: [{ pod: "system/operator-c", error: "It does not answer." }] },
      });
    });
    await see(page, "No answer in 8 s.");
    await see(page, "system/operator-c cannot be reached");
    await picture(page, "incomplete", false);
    await page.getByRole("link", { name: "Runtime" }).click();
    await page.getByRole("link", { name: "operator-b" }).click();
    await see(page, "Standby");
    await picture(page, "replicas", false);
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });

  test("says when the operator or the command has gone, and comes back by itself", async () => {
    const page = await open("/");
    await see(page, "Longest unready");
    await observed.process[Symbol.asyncDispose]();
    await page.getByRole("alert").getByText("No operator listens").waitFor();
    await picture(page, "disconnected", false);
    await page.reload();
    await see(page, "Waiting for the operator");
    await picture(page, "waiting");
    observed.restart();
    await page.getByRole("status").getByText("Live").waitFor();
    await server.interrupt();
    await see(page, "The command that serves this page has stopped");
  });
});
