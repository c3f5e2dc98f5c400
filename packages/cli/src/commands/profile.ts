import { access, constants, stat, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { parseDuration } from "@keelson/api";
import { defineCommand, suggestion, UsageError } from "../command.ts";
import { askWorkers } from "../explain/ask.ts";
import { locate, locationFlags } from "../explain/locate.ts";

const types = new Map([
  ["cpu", { extension: "cpuprofile", panel: "Performance" }],
  ["allocations", { extension: "heapprofile", panel: "Memory" }],
]);
const longestSeconds = 300;

/** `keelson profile`. */
export const command = defineCommand({
  usage: "[cpu|allocations] [FLAG…]",
  description:
    "Takes a profile of a running operator, for Chrome's developer tools: where its CPU time goes, or what allocates.\n" +
    "A profile names functions, and holds no object's contents. It finds the operator as keelson explain does.",
  maxOperands: 1,
  flags: {
    duration: { value: "TIME", help: "How long to sample, up to 5m (default: 10s)" },
    out: { value: "FILE", help: "Where to write it (default: a new file, named after the replica and the time)" },
    ...locationFlags,
  },
  examples: ["keelson profile cpu", "keelson profile allocations --operator site-operator --duration 1m"],
  async run({ flags, operands: [type = "cpu"] }) {
    const format = types.get(type);
    if (!format) {
      throw new UsageError(
        `A profile is of cpu or allocations, not ${JSON.stringify(type)}.${suggestion(type, [...types.keys()])}`,
      );
    }
    const seconds = secondsOf(flags.duration ?? "10s");
    await checkWritable(flags.out);
    const target = await locate(flags);
    try {
      const replicas = await target.replicas();
      const [leader, ...others] = await askWorkers(replicas);
      if (others.length > 0) {
        const choices = [leader!, ...others].map(({ pod }) => `  --pod ${pod?.split("/")[1]}`);
        throw new Error(`Several replicas could be meant. Choose one:\n${choices.join("\n")}`);
      }
      const { pod, operator } = leader!;
      const name = (pod?.split("/")[1] ?? operator).replace(/[^\w.-]/g, "_");
      console.error(`Sampling ${name} for ${seconds} s…`);
      const question = { path: "/explain/profile", query: { type, seconds }, seconds: Math.ceil(seconds) + 60 };
      const profile = await replicas.find((each) => each.pod === pod)!.ask({ ...question, method: "POST" });
      const file = flags.out ?? `${name}-${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}.${format.extension}`;
      await writeFile(file, JSON.stringify(profile));
      console.log(file);
      console.error(`Load it in the ${format.panel} panel of Chrome's developer tools.`);
    } finally {
      await target.close();
    }
  },
});

function secondsOf(text: string): number {
  try {
    const seconds = parseDuration(text) / 1000;
    if (seconds > 0 && seconds <= longestSeconds) return seconds;
  } catch {}
  throw new UsageError(`--duration takes a time of up to 5m, such as 30s, not ${JSON.stringify(text)}.`);
}

/** Before the wait, so that no profile is taken and then lost. */
async function checkWritable(file: string | undefined): Promise<void> {
  const existing = file === undefined ? undefined : await stat(file).catch(() => undefined);
  if (existing?.isDirectory()) throw new UsageError(`${file} is a folder. Give --out the name of a file.`);
  const place = existing ? file! : dirname(resolve(file ?? "profile"));
  await access(place, constants.W_OK).catch((cause: NodeJS.ErrnoException) => {
    const why = cause.code === "ENOENT" ? "does not exist" : "cannot be written to";
    throw new Error(`${place} ${why}. Choose another place with --out.`, { cause });
  });
}
