// Which lists and watches ask for protobuf. No field may be lost, so it is JSON whenever the server may know more than
// the table does:
//
// - The server's version must be one that the table has. It is asked for again whenever the server may have restarted.
// - That answer can still be stale, or come from another replica, or from a fork. So a reply that cannot be read in
//   full makes its kind use JSON for a while, and the list or watch goes on in JSON from where it was.
import { isFields, sleep, type Clock, type Kind, type Logger } from "@keelson/api";
import type { Codec } from "../codec/codec.ts";
import type { ProtobufKinds } from "../codec/protobuf/kinds.ts";

/** How long the server's version is trusted, in milliseconds. */
const versionLifetime = 300_000;
/** How long a kind stays with JSON after a reply that could not be read. */
const refusalLifetime = 3_600_000;
/** Calls wait this long for the version, from when it was asked for, and then go on in JSON. */
const versionWait = 5000;

/** Protobuf for one list or watch. The server may answer in JSON all the same. */
export interface Offer {
  readonly codec: Codec;
  /** Says that the reply could not be read. Later calls for the kind get no offer. */
  withdraw(): void;
}

/** The call that wants an offer. */
export interface Caller {
  readonly kind: Kind;
  readonly metadataOnly: boolean | undefined;
  readonly signals: readonly AbortSignal[];
  /** How long it can wait, in milliseconds. */
  readonly patience: number;
  /** Reads `/version`. Gives `undefined` if the server will not say, and rejects if it could not be asked. */
  readonly fetchVersion: () => Promise<unknown>;
}

interface Release {
  readonly kinds: ProtobufKinds;
  /** When a reply of each kind was last unreadable. */
  readonly refusals: Map<string, number>;
}

interface Lookup {
  readonly at: number;
  readonly done: Promise<void>;
  settled: boolean;
  release?: Release | undefined;
}

/** What one connection knows of its server's encodings. */
export class Encodings {
  readonly #clock: Clock;
  readonly #log: Logger | undefined;
  readonly #releases = new Map<number, Release>();
  #lookup: Lookup | undefined;

  constructor(clock: Clock, log: Logger | undefined) {
    this.#clock = clock;
    this.#log = log;
  }

  /** Gives `undefined` if the call is to ask for JSON alone. Never rejects. */
  async offer({ kind, metadataOnly, signals, patience, fetchVersion }: Caller): Promise<Offer | undefined> {
    if (!mayBeBuiltIn(kind) || patience <= 0 || signals.some(({ aborted }) => aborted)) return undefined;
    const clock = this.#clock;
    if (!this.#lookup || clock.monotonic() - this.#lookup.at > versionLifetime) this.#lookup = this.#look(fetchVersion);
    const lookup = this.#lookup;
    const wait = Math.min(patience, lookup.at + versionWait - clock.monotonic());
    if (!lookup.settled && wait > 0) {
      const over = new AbortController();
      await Promise.race([lookup.done, sleep(clock, wait, AbortSignal.any([over.signal, ...signals]))]);
      over.abort();
    }
    const { release } = lookup;
    const name = `${kind.kind} (${kind.apiVersion})`;
    if (!release || clock.monotonic() - (release.refusals.get(name) ?? -Infinity) < refusalLifetime) return undefined;
    const codec = release.kinds.codecFor(kind, metadataOnly);
    const withdraw = (): void => {
      this.#log?.debug({}, `Reading ${name} as JSON, since its protobuf has more than is known of it`);
      release.refusals.set(name, clock.monotonic());
      this.forgetVersion();
    };
    return codec && { codec, withdraw };
  }

  /** The server may have restarted, as another version. */
  forgetVersion(): void {
    if (this.#lookup?.settled) this.#lookup = undefined;
  }

  #look(fetchVersion: Caller["fetchVersion"]): Lookup {
    const find = async (): Promise<void> => {
      try {
        const [version, { ProtobufKinds }] = await Promise.all([fetchVersion(), import("../codec/protobuf/kinds.ts")]);
        const minor = minorOf(version);
        if (minor === undefined) return;
        lookup.release = this.#releases.get(minor) ?? { kinds: new ProtobufKinds(minor), refusals: new Map() };
        this.#releases.set(minor, lookup.release);
      } catch {
        // The call itself will meet what is wrong, and report it.
        if (this.#lookup === lookup) this.#lookup = undefined;
      } finally {
        lookup.settled = true;
      }
    };
    const lookup: Lookup = { at: this.#clock.monotonic(), settled: false, done: Promise.resolve().then(find) };
    return lookup;
  }
}

/** The codec for a reply: the offered one if the server took the offer. */
export function codecFor(named: Codec, offer: Offer | undefined): Codec {
  return offer?.codec.mediaType === named.mediaType ? offer.codec : named;
}

/** A kind that was found by discovery does not say whether it is built in, but its group nearly does. */
function mayBeBuiltIn({ builtIn, group, version }: Kind): boolean {
  return builtIn === true || (/^([a-z]*|.*\.k8s\.io)$/.test(group) && /^v\d+$/.test(version));
}

function minorOf(version: unknown): number | undefined {
  const digits = isFields(version) && /^v1\.(\d+)\./.exec(String(version.gitVersion))?.[1];
  return digits ? Number(digits) : undefined;
}
