// The live page. This file is its frame; each view has a file of its own, and live.tsx keeps their data fresh.
import { render } from "preact";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { ReplicasAnswer } from "../web/api.ts";
import { KeysDialog, onKey, restoreTheme, showKeys, switchTheme, tabs } from "./keys.tsx";
import { useLive, useLocation } from "./live.tsx";
import { ObjectView } from "./object.tsx";
import { Objects } from "./objects.tsx";
import { Overview } from "./overview.tsx";
import { Absent, Empty } from "./parts.tsx";
import { Queues } from "./queues.tsx";
import { Runtime } from "./runtime.tsx";

function App(): VNode {
  const url = useLocation();
  const live = useLive<ReplicasAnswer>("/api/replicas");
  const operator = live.data?.replicas[0]?.operator ?? "keelson";
  const section = url.pathname === "/object" ? "/objects" : url.pathname;
  const title = url.searchParams.get("key") ?? tabs.find(([path]) => path === section)?.[1];
  useEffect(() => void (document.title = `${title} · ${operator}`), [title, operator]);
  const [tone, status] = live.error ? ["bad", "Disconnected"] : live.data ? ["good", "Live"] : ["quiet", "Connecting"];
  return (
    <>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header class="top">
        <a class="brand" href="/">
          <img src="/icon.svg" alt="" width="26" height="26" />
          {operator}
        </a>
        <nav aria-label="Views">
          {tabs.map(([path, name]) => (
            <a key={path} href={path} aria-current={path === section ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <span class={`badge pulse ${tone}`} role="status">
          {status}
        </span>
        <button type="button" class="icon" aria-label="Switch between light and dark" onClick={switchTheme}>
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <circle cx="8" cy="8" r="6.2" fill="none" stroke="currentColor" stroke-width="1.4" />
            <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
          </svg>
        </button>
        <button type="button" class="icon" aria-label="Show the keys" onClick={showKeys}>
          ?
        </button>
      </header>
      <main id="main" tabIndex={-1} class={live.error && live.data ? "stale" : undefined}>
        {live.error && live.at !== undefined && (
          <p class="callout bad" role="alert">
            <strong>Disconnected.</strong> {live.error} This is how things stood at{" "}
            {new Date(live.at).toLocaleTimeString()}; the page keeps trying.
          </p>
        )}
        {!live.error && live.data?.unreachable.length ? (
          <p class="callout wait" role="alert">
            <strong>Incomplete.</strong> {live.data.unreachable.map(({ pod }) => pod).join(", ")} cannot be reached, so
            its objects and runs are missing here.
          </p>
        ) : null}
        {live.data ? (
          <View url={url} answer={live.data} />
        ) : (
          <section class="card">
            {live.error ? (
              <Empty title="Waiting for the operator">{live.error} The page keeps trying.</Empty>
            ) : (
              <Absent live={live} />
            )}
          </section>
        )}
      </main>
      <KeysDialog />
    </>
  );
}

function View({ url: { pathname, search, searchParams }, answer }: { url: URL; answer: ReplicasAnswer }): VNode {
  if (pathname === "/objects") return <Objects answer={answer} query={searchParams} />;
  if (pathname === "/object") return <ObjectView key={search} query={searchParams} />;
  if (pathname === "/queues") return <Queues answer={answer} />;
  return pathname === "/runtime" ? <Runtime answer={answer} query={searchParams} /> : <Overview answer={answer} />;
}

restoreTheme();
addEventListener("keydown", onKey);
render(<App />, document.querySelector("#app")!);
