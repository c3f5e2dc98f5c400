// The page's state: the URL says what is shown, and each view asks the server for it again every second.
import { useEffect, useState } from "preact/hooks";
import type { ControllerReport } from "@keelson/builder";
import type { ReplicasAnswer } from "../web/api.ts";

const pollMs = 1000;

/** The last answer, which stays while there is an error. Neither is there while the first is loading. */
export interface Live<T> {
  readonly data?: T;
  readonly error?: string;
  /** When `data` came, in Unix milliseconds. */
  readonly at?: number;
}

/** Asks for `path` while the tab is in view. An operator that is slow to answer is asked less often. */
export function useLive<T>(path: string): Live<T> {
  const [live, setLive] = useState<Live<T>>({});
  useEffect(() => {
    const left = new AbortController();
    let timer: number | undefined;
    async function poll(): Promise<void> {
      timer = undefined;
      const began = performance.now();
      const next = await fetchLive<T>(path, left.signal);
      if (left.signal.aborted) return;
      setLive((last) => ({ ...last, error: undefined, ...next }));
      const pause = Math.min(Math.max(pollMs, 4 * (performance.now() - began)), 5 * pollMs);
      timer = window.setTimeout(() => void (document.hidden || poll()), pause);
    }
    const wake = (): void => {
      if (document.hidden || timer === undefined) return;
      clearTimeout(timer);
      void poll();
    };
    document.addEventListener("visibilitychange", wake, { signal: left.signal });
    void poll();
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [path]);
  return live;
}

async function fetchLive<T>(path: string, signal: AbortSignal): Promise<Live<T>> {
  try {
    const response = await fetch(path, { signal });
    return response.ok ? { data: (await response.json()) as T, at: Date.now() } : { error: await response.text() };
  } catch {
    return { error: "The command that serves this page has stopped. Start keelson explain --web again." };
  }
}

/** A path with the parameters that have a value. */
export function pathTo(path: string, query: Record<string, string | null | undefined> = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}

export function objectPath(controller: string, key: string): string {
  return pathTo("/object", { controller, key });
}

/** Shows another view. With `replace` it takes the place of this one in the history. */
export function navigate(path: string, replace = false): void {
  history[replace ? "replaceState" : "pushState"](null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
  if (!replace) scrollTo(0, 0);
}

/** The current URL. Plain clicks on links change it without loading the page again. */
export function useLocation(): URL {
  const [href, setHref] = useState(location.href);
  useEffect(() => {
    const left = new AbortController();
    const follow = (event: MouseEvent): void => {
      const link = (event.target as Element).closest("a");
      if (!link || link.hash || event.button !== 0 || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)
        return;
      event.preventDefault();
      navigate(link.href);
    };
    addEventListener("popstate", () => setHref(location.href), { signal: left.signal });
    addEventListener("click", follow, { signal: left.signal });
    return () => left.abort();
  }, []);
  return new URL(href);
}

/** One controller of one replica. */
export interface Queue extends ControllerReport {
  readonly name: string;
  readonly pod?: string;
}

/** An operator of an earlier release leaves these out. */
const lacking: Partial<ControllerReport> = { slow: [], orphans: [] };

export function queuesOf({ replicas }: ReplicasAnswer): Queue[] {
  return replicas.flatMap(({ pod, runnables }) =>
    runnables.flatMap(({ name, report }) => {
      const queue = report as ControllerReport | null | undefined;
      return queue?.type === "controller" ? [{ ...lacking, ...queue, name, pod }] : [];
    }),
  );
}
