import { CoreV1Api, KubeConfig, makeInformer } from "@kubernetes/client-node";
import { report, serveReports } from "./report.ts";

const config = new KubeConfig();
config.loadFromDefault();
const api = config.makeApiClient(CoreV1Api);
const informer = makeInformer(config, "/api/v1/pods", () => api.listPodForAllNamespaces());
await informer.start();
report("synced", { objects: informer.list().length });
serveReports({ objects: () => ({ objects: informer.list().length }) });
