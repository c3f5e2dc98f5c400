import type { SelectedNamespaces } from "@keelson/cache";
import type { Metrics } from "../../runnable/runnable.ts";

/** Publishes how many namespaces the selector picks. Returns a function that ends it. */
export function observeNamespaces(metrics: Metrics, namespaces: SelectedNamespaces): () => void {
  const selected = metrics.gauge({
    name: "keelson_selected_namespaces",
    help: "Namespaces that --watch-namespace-selector picks, by whether they are served or forbidden.",
    labelNames: ["state"],
  });
  return metrics.onScrape(() => {
    const forbidden = namespaces.forbidden().length;
    selected.set({ state: "served" }, namespaces.names().length - forbidden);
    selected.set({ state: "forbidden" }, forbidden);
  });
}
