import { aborted } from "@keelson/api";
import type { ObjectReport } from "@keelson/builder";
import type { Subject } from "@keelson/manager";
import { defineCommand, UsageError, wholeNumber } from "../command.ts";
import { askWorkers, defaultExplainPort } from "../explain/ask.ts";
import type { Answer, Target } from "../explain/ask.ts";
import { formatObject, formatOperator, formatWaits } from "../explain/format.ts";
import { locate, locationFlags } from "../explain/locate.ts";

/** `keelson explain`. */
export const command = defineCommand({
  usage: "[KIND/NAME] [FLAG…]",
  description:
    "Asks a running operator why an object last ran, what it read and wrote, how that ended and when it runs next.\n" +
    "Without an object, it lists the runnables, gates, watches and queues. --web shows all of it live, in a browser.\n" +
    `It asks port ${defaultExplainPort} of this machine or, if nothing listens there, the leader in the current cluster.`,
  maxOperands: 2,
  flags: {
    namespace: { value: "NAME", short: "n", help: "The object's namespace (default: the context's, or default)" },
    json: { help: "Print the operator's answer as JSON" },
    web: { help: "Serve the live page on loopback until Ctrl-C, and print its URL" },
    "web-port": { value: "PORT", help: "Serve it on this port (default: any that is free)" },
    ...locationFlags,
  },
  examples: [
    "keelson explain",
    "keelson explain site/blog --namespace web",
    "keelson explain site/blog --operator site-operator --json",
    "keelson explain --web",
  ],
  async run({ flags, operands }) {
    const object = objectOf(operands);
    const port = wholeNumber("web-port", flags["web-port"], 65_535);
    if (flags.web && flags.json) throw new UsageError("--web and --json are two ways to show the answer. Give one.");
    if (port !== undefined && !flags.web) throw new UsageError("--web-port needs --web.");
    const target = await locate(flags);
    try {
      const subject = object && { ...object, namespace: flags.namespace ?? target.namespace };
      const answers = await askWorkers(await target.replicas(), subject);
      if (flags.json) for (const answer of answers) console.log(JSON.stringify(answer, null, 2));
      const texts = textsOf(answers, subject);
      if (flags.web) await serveUntilInterrupted(target, port, pathOf(answers));
      else if (!flags.json) console.log(texts.join("\n\n"));
    } finally {
      await target.close();
    }
  },
});

/** Throws if no answer knows the object. */
function textsOf(answers: readonly Answer[], subject: Subject | undefined): string[] {
  const texts = answers.flatMap((answer) => {
    const text = subject ? formatObject(answer) : formatOperator(answer);
    return text === undefined ? [] : [answer.pod ? `Pod ${answer.pod}\n\n${text}` : text];
  });
  if (!subject || texts.length > 0) return texts;
  const unknown = `${answers[0]!.operator} knows no ${subject.kind}/${subject.name} in the namespace ${subject.namespace}.`;
  throw new Error([unknown, ...answers.flatMap(formatWaits)].join("\n  "));
}

/** The view of the object that the answers are about, if they are about one. */
function pathOf(answers: readonly Answer[]): string {
  for (const { name, report } of answers.flatMap(({ runnables }) => runnables)) {
    const { type, key } = (report ?? {}) as Partial<ObjectReport>;
    if (type === "object" && key) return `/object?${new URLSearchParams({ controller: name, key }).toString()}`;
  }
  return "/";
}

async function serveUntilInterrupted(target: Target, port: number | undefined, path: string): Promise<void> {
  const { serveLivePage } = await import("../explain/web/server.ts");
  const page = await serveLivePage(target, port);
  const interrupted = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupted.abort());
  console.log(new URL(path, page.url).href);
  console.error("The live page is at that address. Ctrl-C stops it.");
  await aborted(interrupted.signal);
  await page.close();
}

/** Reads `KIND/NAME`, or `KIND NAME` as kubectl also does. */
function objectOf(operands: readonly string[]): Subject | undefined {
  if (operands.length === 0) return undefined;
  const [kind, name, ...more] = operands.flatMap((operand) => operand.split("/"));
  if (kind && name && more.length === 0) return { kind, name };
  throw new UsageError("Name an object as KIND/NAME, such as site/blog, and its namespace with --namespace.");
}
