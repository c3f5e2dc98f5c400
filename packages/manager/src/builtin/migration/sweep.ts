// One pass over a kind's objects, and over those that may name one as their owner. It reads metadata, a page at a time,
// and writes only what needs it. Every write is guarded by the version that it was decided on.
import { compareVersions, formatKey, isSameResource, joinEntries, resourceName } from "@keelson/api";
import type { ConversionDeclaration, FieldSet, Kind, KubeObject, ManagedFieldsEntry, ObjectMeta } from "@keelson/api";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { messageOf } from "../../observability/error-message.ts";

/** Objects that may have an owner of a migrated kind. Without a namespace, those of the whole cluster. */
export interface Dependents {
  readonly kind: Kind;
  readonly namespace: string | undefined;
}

/** What a sweep works on. Versions are given without their group. */
export interface SweepOptions {
  readonly client: Client;
  readonly signal: AbortSignal;
  /** In the version to read and write it in. */
  readonly kind: Kind;
  readonly hasStatus: boolean;
  readonly namespaces: readonly (string | undefined)[];
  readonly served: readonly string[];
  /** The versions that objects are being moved out of. */
  readonly former: readonly string[];
  /** What owner references are changed to. The operator's controllers write this one. */
  readonly ownerVersion: string;
  readonly dependents: readonly Dependents[];
  readonly convertFields: ConversionDeclaration["convertFields"];
  /** Resolves when the next write may be made. */
  pace(): Promise<void>;
  onResult(result: "rewritten" | "failed"): void;
}

/** Enough for the default pace where an object takes 160 ms, as it may with admission and conversion in its way. */
const workers = 16;
const pageSize = 250;
const maxAttempts = 8;
/** With this many failures and no success, the cause is not in the objects. */
const hopeless = 1000;
/** An object with no entry at all would get an invented co-owner of all its fields at the next apply. */
const nothing: FieldSet = { "f:metadata": { "f:name": {} } };

/** Rewrites objects in the storage version, and takes the names of other versions out of their metadata. */
export class Sweep {
  readonly counts = { seen: 0, rewritten: 0, failed: 0 };
  readonly #options: SweepOptions;
  #firstFailure: string | undefined;

  constructor(options: SweepOptions) {
    this.#options = options;
  }

  /** A resourceVersion that no object of the kind has passed yet. */
  async currentVersion(): Promise<string> {
    const { client, kind, namespaces } = this.#options;
    if (namespaces.length === 0) return "0";
    for await (const page of client.pages(kind, { namespace: namespaces[0], metadataOnly: true, pageSize: 1 })) {
      return page.resourceVersion;
    }
    throw new Error(`A list of ${resourceName(kind)} had no page`);
  }

  /** Objects that have been written since `cutoff`, or all if there is none, are in the storage version. Gives what failed. */
  async run(cutoff: string | undefined): Promise<string | undefined> {
    const { kind, namespaces, dependents, served, former } = this.#options;
    const isOld = ({ resourceVersion }: ObjectMeta): boolean =>
      former.length > 0 && cutoff !== undefined && (compareVersions(resourceVersion, cutoff) ?? 0) <= 0;
    const namesUnserved = ({ managedFields = [] }: ObjectMeta): boolean =>
      managedFields.some((entry) => !served.includes(versionIn(entry)));
    for (const namespace of namespaces) {
      await this.#forEach(
        { kind, namespace },
        (metadata) => isOld(metadata) || namesUnserved(metadata),
        (object) => this.#rewrite(object),
      );
    }
    for (const given of dependents) {
      // The operator may name the migrated kind in a version that is no longer served.
      const each = isSameResource(given.kind, kind) ? { ...given, kind } : given;
      const stale = (metadata: ObjectMeta): boolean => this.#ownerReferences(metadata) !== undefined;
      await this.#forEach(each, stale, async ({ metadata }) => {
        const { resourceVersion } = metadata;
        const merge = { metadata: { resourceVersion, ownerReferences: this.#ownerReferences(metadata) } };
        await this.#options.client.patch(each.kind, metadata, { merge });
      }).catch((error: unknown) => {
        if (!isApiError(error, "NotServed")) throw error;
      });
    }
    const { failed } = this.counts;
    return failed === 0
      ? undefined
      : `${failed === 1 ? "" : `${failed} objects failed, such as `}${this.#firstFailure}`;
  }

  async #forEach(
    { kind, namespace }: Dependents,
    needed: (metadata: ObjectMeta) => boolean,
    write: (object: KubeObject) => Promise<void>,
  ): Promise<void> {
    const { client, signal } = this.#options;
    // Only keys are kept, so that the list ends long before its snapshot expires, however slowly objects are written.
    const due: Pick<ObjectMeta, "namespace" | "name">[] = [];
    for await (const { items } of client.pages(kind, { namespace, metadataOnly: true, pageSize })) {
      this.counts.seen += items.length;
      for (const { metadata } of items)
        if (needed(metadata)) due.push({ namespace: metadata.namespace, name: metadata.name });
    }
    const queue = due.values();
    const work = async (): Promise<void> => {
      for (const key of queue) {
        if (signal.aborted || (this.counts.failed >= hopeless && this.counts.rewritten === 0)) return;
        await this.#attempt(kind, key, needed, write);
      }
    };
    await Promise.all(Array.from({ length: workers }, work));
    signal.throwIfAborted();
  }

  async #attempt(
    kind: Kind,
    key: Pick<ObjectMeta, "namespace" | "name">,
    needed: (metadata: ObjectMeta) => boolean,
    write: (object: KubeObject) => Promise<void>,
  ): Promise<void> {
    const { client, signal } = this.#options;
    for (let attempts = 1; ; attempts++) {
      await this.#options.pace();
      try {
        const object = await client.get(kind, key, { metadataOnly: kind !== this.#options.kind });
        if (!object || !needed(object.metadata)) return;
        await write(object);
        this.counts.rewritten++;
        return this.#options.onResult("rewritten");
      } catch (error) {
        if (signal.aborted) return;
        // Only the next read can tell an object that has gone from a subresource that is missing.
        if ((isApiError(error, "Conflict") || isApiError(error, "NotFound")) && attempts < maxAttempts) continue;
        this.counts.failed++;
        this.#firstFailure ??= `${kind.kind} ${formatKey(key)}: ${messageOf(error)}`;
        return this.#options.onResult("failed");
      }
    }
  }

  /** The server stores even a patch that changes nothing, if it would encode the object differently. */
  async #rewrite(object: KubeObject): Promise<void> {
    const { client, kind, hasStatus, served } = this.#options;
    const { namespace, name, resourceVersion, managedFields: before = [] } = object.metadata;
    const key = { namespace, name };
    const entries = await Promise.all(before.map((entry) => this.#mended(object, entry)));
    if (entries.some((entry, at) => entry !== before[at])) {
      try {
        const metadata = { resourceVersion, managedFields: joinEntries(entries) };
        await client.patch(kind, key, { merge: { metadata } });
        return;
      } catch (error) {
        // While their version is served, the entries can wait for admission to let them through.
        const refused = isApiError(error) && error.reason !== "Conflict";
        if (!refused || !hasStatus || before.some((entry) => !served.includes(versionIn(entry)))) throw error;
      }
    }
    // Few webhooks see the status subresource.
    await client.patch(
      kind,
      key,
      { merge: { metadata: { resourceVersion } } },
      hasStatus ? { subresource: "status" } : {},
    );
  }

  /** An entry in the object's version. One whose own version is still served stays, unless that loses nothing. */
  async #mended(object: KubeObject, entry: ManagedFieldsEntry): Promise<ManagedFieldsEntry> {
    const { kind, served, former, convertFields } = this.#options;
    const isServed = served.includes(versionIn(entry));
    if (entry.apiVersion === kind.apiVersion || (isServed && !former.includes(versionIn(entry)))) return entry;
    const given = (entry.fieldsV1 ?? {}) as FieldSet;
    const { fields = given, complete = true } = (await convertFields?.(object, given, entry.apiVersion!)) ?? {};
    if (isServed && !complete) return entry;
    return { ...entry, apiVersion: kind.apiVersion, fieldsV1: Object.keys(fields).length > 0 ? fields : nothing };
  }

  /** The references that an object should have, unless it has them. The garbage collector follows only served versions. */
  #ownerReferences({ ownerReferences = [] }: Pick<ObjectMeta, "ownerReferences">): ObjectMeta["ownerReferences"] {
    const { kind, served, former, ownerVersion } = this.#options;
    const mended = ownerReferences.map((reference) => {
      if (reference.kind !== kind.kind || !reference.apiVersion.startsWith(`${kind.group}/`)) return reference;
      const version = versionIn(reference);
      if (version === ownerVersion || (served.includes(version) && !former.includes(version))) return reference;
      return { ...reference, apiVersion: `${kind.group}/${ownerVersion}` };
    });
    return mended.some((reference, at) => reference !== ownerReferences[at]) ? mended : undefined;
  }
}

function versionIn({ apiVersion = "" }: { readonly apiVersion?: string }): string {
  return apiVersion.slice(apiVersion.indexOf("/") + 1);
}
