// Saves an auth-provider's tokens in a kubeconfig, and changes nothing else in it.
import * as fs from "node:fs";
import { readFile, realpath } from "node:fs/promises";
import { deepEqual, isFields, sleep, type Clock } from "@keelson/api";
import { plain } from "../files/scalar.ts";
import { decodeText, readText } from "../files/text.ts";
import { parseYaml, type Place } from "../files/yaml.ts";
import type { AuthProvider } from "./config.ts";

/** kubectl holds its lock only while it writes. */
const kubectlLockWait = 2000;
/** Longer than a refresh may take, so such a lock was left by a crash. */
const staleLockAge = 30_000;

/** The `config` of an auth-provider. */
export type ProviderConfig = AuthProvider["config"];

/** The provider's `config`, as its file has it now. */
export async function readProviderConfig(provider: AuthProvider): Promise<ProviderConfig> {
  return entryOf(await decodeText(await readFile(provider.file)), provider).config;
}

/** Runs `work` while no other keelson client refreshes this file's tokens. kubectl's own lock would make it fail. */
export async function whileRefreshing(
  { file }: AuthProvider,
  { clock, signal }: { readonly clock: Clock; readonly signal: AbortSignal },
  work: () => Promise<void>,
): Promise<void> {
  const lock = `${await realpath(file).catch(() => file)}.keelson-lock`;
  // Its age can mislead where clocks differ, so the wait has an end too.
  const deadline = clock.monotonic() + staleLockAge;
  while (clock.monotonic() < deadline) {
    if (takeLock(lock, clock)) break;
    const takenAt = fs.statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (clock.now() - takenAt > staleLockAge) releaseLock(lock);
    await sleep(clock, 50, signal);
    signal.throwIfAborted();
  }
  try {
    await work();
  } finally {
    releaseLock(lock);
  }
}

/** Replaces the tokens of `before` with those of `after`, under the lock that kubectl takes. Throws if it cannot. */
export async function saveProviderConfig(
  provider: AuthProvider,
  before: ProviderConfig,
  after: ProviderConfig,
  clock: Clock,
): Promise<void> {
  const { file } = provider;
  const lock = `${file}.lock`;
  const deadline = clock.monotonic() + kubectlLockWait;
  while (!takeLock(lock, clock)) {
    if (clock.monotonic() > deadline) throw new Error(`it is locked. If no kubectl is running, remove ${lock}`);
    await sleep(clock, 50);
  }
  try {
    const bytes = await readFile(file);
    let text = (await readText([bytes]))!;
    const { config } = entryOf(text, provider);
    if (["idp-issuer-url", "client-id", "refresh-token"].some((name) => config[name] !== before[name])) {
      throw new Error("another program has changed this user");
    }
    for (const name of ["id-token", "refresh-token"]) {
      if ((config[name] ?? "") !== (after[name] ?? "")) text = withValue(text, provider, name, after[name] ?? "");
    }
    overwrite(file, bytes, Buffer.from(text));
  } finally {
    releaseLock(lock);
  }
}

/** False if someone holds it. Where no lock can be made, as in a read-only folder, nobody else has one either. */
function takeLock(path: string, clock: Clock): boolean {
  try {
    fs.writeFileSync(path, "", { flag: "wx", mode: 0 });
    fs.utimesSync(path, clock.now() / 1000, clock.now() / 1000);
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "EEXIST";
  }
}

function releaseLock(path: string): void {
  try {
    fs.unlinkSync(path);
  } catch {
    // One that stays is reported by the next save, or goes stale.
  }
}

interface ProviderEntry {
  readonly config: ProviderConfig;
  placeOf(name: string): Place | undefined;
}

function entryOf(text: string, { user }: AuthProvider): ProviderEntry {
  const document = parseYaml(text, { keysAsWritten: true }).next().value;
  type User = { name?: string; user?: { "auth-provider"?: { config?: unknown } } } | null;
  const users = (plain(document?.value, (scalar) => scalar.text) as { users?: User[] } | undefined)?.users ?? [];
  const index = users.findIndex((each) => (each?.name ?? "") === user);
  const config = users[index]?.user?.["auth-provider"]?.config;
  if (!document || !isFields(config)) throw new Error(`it no longer has the auth-provider of the user "${user}"`);
  const path = ["users", index, "user", "auth-provider", "config"];
  return {
    config: Object.fromEntries(Object.entries(config).map(([name, value]) => [name, (value as string | null) ?? ""])),
    placeOf: (name) => document.placesOf([...path, name])[path.length],
  };
}

/** Splices one value in. Printing the document again would lose its layout, and turn JSON into YAML. */
function withValue(text: string, provider: AuthProvider, name: string, value: string): string {
  const entry = entryOf(text, provider);
  // Places count CRLF as one character.
  const offsetOf = (offset: number): number => {
    for (const { index } of text.matchAll(/\r\n/g)) if (index < offset) offset++;
    return offset;
  };
  const place = entry.placeOf(name);
  const quoted = JSON.stringify(value);
  let edited: string;
  if (place) {
    const start = offsetOf(place.value[0]);
    const old = text.slice(start, offsetOf(place.value[1])).trimEnd();
    const bare = /^\w/.test(old) && old !== "null" && /^[A-Za-z][\w.-]{5,}$/.test(value);
    const [head, tail] = [text.slice(0, start), text.slice(start + old.length)];
    const gap = (needed: boolean): string => (needed && !old ? " " : "");
    edited = head + gap(head.endsWith(":")) + (bare ? value : quoted) + gap(tail.startsWith("#")) + tail;
  } else {
    const sibling = entry.placeOf("refresh-token")!;
    const start = offsetOf(sibling.start);
    const indent = /(\r\n?|\n) *$/.exec(text.slice(0, start))?.[0] ?? "";
    const added = sibling.flow ? `"${name}": ${quoted},${indent || " "}` : `${name}: ${quoted}${indent}`;
    edited = text.slice(0, start) + added + text.slice(start);
  }
  if (!deepEqual(entryOf(edited, provider).config, { ...entry.config, [name]: value })) {
    throw new Error(`its ${name} is written in a way that cannot be edited safely`);
  }
  return edited;
}

/** In place, as kubectl writes, so that the mode, the owner, links and mounts stay. The file is never cut short. */
function overwrite(file: string, before: Buffer, after: Buffer): void {
  const descriptor = fs.openSync(file, "r+");
  try {
    // Root could write all the same.
    if ((fs.fstatSync(descriptor).mode & 0o222) === 0) throw new Error("it is read-only");
    if (!fs.readFileSync(descriptor).equals(before)) throw new Error("another program is writing it");
    const padded = Buffer.alloc(Math.max(before.length, after.length), "\n");
    // The room comes first, so that a full disk stops this before anything is replaced.
    const room = padded.length - before.length;
    if (fs.writeSync(descriptor, padded, 0, room, before.length) < room) throw new Error("the disk is full");
    after.copy(padded);
    fs.writeSync(descriptor, padded, 0, padded.length, 0);
    fs.ftruncateSync(descriptor, after.length);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
