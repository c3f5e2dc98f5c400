import type { Subject } from "@keelson/manager";
import { defineCommand, UsageError, wholeNumber } from "../command.ts";
import { ask, defaultExplainPort, NoOperator } from "../explain/ask.ts";
import { formatObject, formatOperator, formatWaits } from "../explain/format.ts";
import type { Answer } from "../explain/in-cluster.ts";

const clusterFlags = ["operator", "operator-namespace", "pod", "kubeconfig", "context"] as const;

/** `keelson explain`. */
export const command = defineCommand({
  usage: "[KIND/NAME] [FLAG…]",
  description:
    "Asks a running operator why an object last ran, what it read and wrote, how that ended and when it runs next.\n" +
    "Without an object, it lists the runnables, gates, watches and queues.\n" +
    `It asks port ${defaultExplainPort} of this machine or, if nothing listens there, the leader in the current cluster.`,
  maxOperands: 2,
  flags: {
    namespace: { value: "NAME", short: "n", help: "The object's namespace (default: the context's, or default)" },
    json: { help: "Print the operator's answer as JSON" },
    port: { value: "PORT", help: "Ask this port of this machine" },
    url: { value: "URL", help: "Ask this address, such as that of your own port-forward" },
    operator: { value: "NAME", help: "Ask this operator in the cluster" },
    "operator-namespace": { value: "NAME", help: "Look for the operator only in this namespace" },
    pod: { value: "NAME", help: "Ask this replica, even a standby" },
    kubeconfig: { value: "FILE", help: "Look in the cluster of this kubeconfig" },
    context: { value: "NAME", help: "Look in the cluster of this context" },
  },
  examples: [
    "keelson explain",
    "keelson explain site/blog --namespace web",
    "keelson explain site/blog --operator site-operator --json",
  ],
  async run({ flags, operands }) {
    const object = objectOf(operands);
    const subjectIn = (namespace: string): Subject | undefined =>
      object && { ...object, namespace: flags.namespace ?? namespace };
    const given = [flags.url && "url", flags.port && "port", clusterFlags.find((flag) => flags[flag])].filter(Boolean);
    if (given.length > 1) throw new UsageError(`--${given[0]} and --${given[1]} name different places. Give one.`);
    const base = URL.parse(
      flags.url ?? `http://127.0.0.1:${wholeNumber("port", flags.port, 65_535) ?? defaultExplainPort}`,
    );
    if (base?.protocol !== "http:") throw new UsageError("--url must look like http://localhost:8082.");

    let subject = subjectIn("default");
    const inCluster = async (): Promise<Answer[]> => {
      const [{ connect }, { askInCluster }] = await Promise.all([
        import("@keelson/client"),
        import("../explain/in-cluster.ts"),
      ]);
      const client = await connect({ kubeconfig: flags.kubeconfig, context: flags.context });
      subject = subjectIn(client.namespace);
      const search = { operator: flags.operator, namespace: flags["operator-namespace"], pod: flags.pod };
      return askInCluster(client, search, subject).finally(() => client.close());
    };
    let answers: Answer[];
    if (clusterFlags.some((flag) => flags[flag])) answers = await inCluster();
    else {
      answers = await ask(base, subject).then(
        (answer) => [answer],
        (error: Error) => {
          if (given.length > 0 || !(error instanceof NoOperator)) throw error;
          return inCluster().catch((other: Error) => Promise.reject(new Error(`${error.message} ${other.message}`)));
        },
      );
    }

    if (flags.json) for (const answer of answers) console.log(JSON.stringify(answer, null, 2));
    const texts = answers.flatMap((answer) => {
      const text = subject ? formatObject(answer) : formatOperator(answer);
      return text === undefined ? [] : [answer.pod ? `Pod ${answer.pod}\n\n${text}` : text];
    });
    if (subject && texts.length === 0) {
      const unknown = `${answers[0]!.operator} knows no ${subject.kind}/${subject.name} in the namespace ${subject.namespace}.`;
      throw new Error([unknown, ...answers.flatMap(formatWaits)].join("\n  "));
    }
    if (!flags.json) console.log(texts.join("\n\n"));
  },
});

/** Reads `KIND/NAME`, or `KIND NAME` as kubectl also does. */
function objectOf(operands: readonly string[]): Subject | undefined {
  if (operands.length === 0) return undefined;
  const [kind, name, ...more] = operands.flatMap((operand) => operand.split("/"));
  if (kind && name && more.length === 0) return { kind, name };
  throw new UsageError("Name an object as KIND/NAME, such as site/blog, and its namespace with --namespace.");
}
