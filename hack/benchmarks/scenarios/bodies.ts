import { once } from "node:events";
import { request } from "node:https";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../../packages/controlplane/src/index.ts";
import type { Launcher, Scenario } from "../lib/bench.ts";
import type { Metrics } from "../lib/results.ts";

const pieceBytes = 256 * 1024;

/** Reviews that are all sent at once. */
interface Burst {
  readonly path: string;
  readonly body: Buffer;
  readonly count: number;
}

export default {
  description: "Large admission and conversion reviews, many at once, to a process with the flags for 256Mi",
  async prepare(bench) {
    const keelson = await bench.keelson("programs/bodies.ts", "256Mi");
    const { ca } = bench.plane;
    const folder = await bench.certificateFolder();

    const send = async (port: number, { path, body }: Burst): Promise<boolean> => {
      const headers = { "content-type": "application/json", "content-length": body.length, connection: "keep-alive" };
      const sent = request({ host: "127.0.0.1", port, path, ca, method: "POST", agent: false, headers });
      // A refusal closes the connection under what is still being sent.
      sent.on("socket", (socket) => socket.on("error", () => {}));
      // In pieces, since encrypting a whole body at once would hold up the other calls' handshakes.
      const pieces = Array.from({ length: Math.ceil(body.length / pieceBytes) }, (_, at) =>
        body.subarray(at * pieceBytes, (at + 1) * pieceBytes),
      );
      Readable.from(pieces).pipe(sent.on("error", () => {}));
      const [response] = await once(sent, "response");
      let tail = "";
      for await (const chunk of response) tail = (tail + (chunk as Buffer).toString("latin1")).slice(-4096);
      return /"allowed":true|"status":"Success"/.test(tail);
    };
    const measure = async (launch: Launcher, ...bursts: Burst[]): Promise<Metrics> => {
      const port = await freePort();
      const server = await launch({ args: [`--webhook-port=${port}`, `--webhook-cert-path=${folder}`] });
      while (!(await send(port, updates(1, 1)).catch(() => !server.usage()))) await sleep(100);
      const began = performance.now();
      const answers = await Promise.all(
        bursts.flatMap((burst) => Array.from({ length: burst.count }, () => send(port, burst).catch(() => false))),
      );
      const seconds = (performance.now() - began) / 1000;
      return { peakRssBytes: server.usage().peakRssBytes, seconds, refused: answers.filter((ok) => !ok).length };
    };
    const variables = (count: number): object[] =>
      Array.from({ length: count }, (_, at) => ({ name: `V${at}`, value: "a" }));
    function updates(count: number, size = 45_000): Burst {
      const spec = { containers: [{ name: "web", image: "web", env: variables(size) }] };
      const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec };
      const kind = { group: "", version: "v1", kind: "Pod" };
      const object = { ...pod, metadata: { name: "a", labels: { a: "b" } } };
      const body = review("admission", "AdmissionReview", { kind, operation: "UPDATE", object, oldObject: pod });
      return { path: "/mutate--v1-pod", body, count };
    }
    function lists(count: number, megabytes: number, text: unknown): Burst {
      const note = { apiVersion: "bench.keelson.dev/v1", kind: "Note", metadata: { name: "a" }, spec: { text } };
      const objects = Array.from({ length: (megabytes * 1e6) / (JSON.stringify(note).length + 1) }, () => note);
      const body = review("apiextensions", "ConversionReview", { desiredAPIVersion: "bench.keelson.dev/v2", objects });
      return { path: "/convert", body, count };
    }
    return {
      keelson: () => measure(keelson, updates(32)),
      "controller-runtime": async () => measure(await bench.go("webhook"), updates(32)),
      "keelson-one-list": () => measure(keelson, lists(1, 29, variables(100))),
      "keelson-lists": () => measure(keelson, lists(8, 40, "é".repeat(500_000))),
      "keelson-mixed": () => measure(keelson, lists(3, 29, variables(45_000)), updates(16), updates(200, 2000)),
    };
  },
} satisfies Scenario;

function review(group: string, kind: string, fields: object): Buffer {
  return Buffer.from(JSON.stringify({ apiVersion: `${group}.k8s.io/v1`, kind, request: { uid: "bench", ...fields } }));
}
