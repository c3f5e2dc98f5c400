// One object's resource outside the cluster, from its creation to its deletion.
//
//   no record ──record `creating`, then create──▶ creating ──an id is returned or found──▶ known ──lost──▶ as no record
//
// The record is written before a create is sent, so a create is never forgotten. When nobody knows how one ended:
//
//   the user chooses the id, or the provider takes a key   it is sent again, which makes nothing new
//   the resource can be found by its tag                   it is looked for until `until`, and only then sent again
//   neither                                                the object stalls, since only a person can tell
import { developerError, helpAt, jittered } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { messageOf } from "@keelson/manager";
import { ReconcileContext } from "../reconcile/context.ts";
import { noteAnnotation } from "../types/marks.ts";
import { isOutcome, operatorFault, stalled, waiting } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import { StepTimeoutError } from "../types/step.ts";
import { isId, Provider } from "./provider.ts";
import type { Found, ProviderDeps } from "./provider.ts";
import { keyOf, tagOf } from "./record.ts";
import type { ExternalRecord } from "./record.ts";

/** How soon a resource that is on its way is observed again. */
const soonMs = 5000;

/** For how long after a repeated create a second resource with the tag is taken for its twin, and not for a clone. */
const twinsMs = 3_600_000;

const longestError = 500;

/** The name of the note that holds an object's record. */
export function recordName(name: string): string {
  return `external-${name}`;
}

/** One reconcile or finalization of an object's resource. */
export class Lifecycle {
  readonly #deps: ProviderDeps;
  readonly #object: KubeObject;
  readonly #name: string;
  readonly #seed: string;
  readonly #tag: string;
  readonly #provider: Provider;
  #record: ExternalRecord | undefined;

  constructor(deps: ProviderDeps, object: KubeObject, record: ExternalRecord | undefined) {
    const { id, adopt, isOurs, update, upToDate } = deps.resource;
    if (typeof isOurs !== "function" && isOurs !== "trustEditors") {
      const message =
        `The managed resource "${deps.settings.name}" needs \`isOurs\`: a function that checks a mark on the resource, ` +
        `such as its tag, or "trustEditors" if whoever may edit an object may have any of the provider's resources`;
      throw developerError(new TypeError(message), operatorFault);
    }
    if (!update !== !upToDate || (id !== undefined && !isId(id))) {
      const message = "A managed resource has both `update` and `upToDate` or neither, and its `id` is never empty";
      throw developerError(new TypeError(message), operatorFault);
    }
    this.#deps = { ...deps, resource: { ...deps.resource, adopt: adopt || undefined } };
    this.#object = object;
    this.#name = deps.settings.name;
    this.#record = record;
    this.#seed = record?.seed ?? object.metadata.uid;
    this.#tag = tagOf(object, this.#name, { seed: this.#seed });
    this.#provider = new Provider(deps, this.#tag);
  }

  async reconcile(): Promise<Outcome | void> {
    const { ctx, settings, resource } = this.#deps;
    ctx.requeueAfter(jittered(settings.poll, [0.9, 1.1]));
    const found = settings.observeOnly?.(this.#object) ? await this.#observeOnly() : await this.#converge();
    if (isOutcome(found)) return found;
    const outcome = await resource.ready?.(found.observed, found.id);
    if (outcome?.result === "waiting") ctx.requeueAfter(2 * soonMs);
    return outcome;
  }

  /** Gives nothing once the provider has nothing of this object's. */
  async finalize(): Promise<Outcome | undefined> {
    const { resource } = this.#deps;
    if (this.#record?.creating && this.#record.id === undefined && !resource.find) {
      if (!resource.idempotent) return this.#unknownEnd();
      // Only the provider's answer to the same key tells the id. If it refuses that for good, it made nothing.
      const refusal = await this.#send();
      if (refusal) return refusal.result === "waiting" ? this.#soon(refusal) : undefined;
    }
    const id = this.#record?.id ?? (resource.isOurs === "trustEditors" ? undefined : resource.id);
    const known = id === undefined ? undefined : await this.#provider.observe(id);
    const all = known && this.#isOurs(known) ? [known] : [];
    // A clone may have the tag too, and must not be taken for the resource once that has gone.
    if (all.length > 0 && resource.find && this.#record) await this.#store({ ...this.#record, deleting: true });
    if ((all.length === 0 && !this.#record?.deleting) || this.#mayHaveTwin) all.push(...(await this.#findOthers(id)));
    for (const each of all) {
      const outcome = await this.#provider.change("delete", each);
      if (outcome) return this.#soon(outcome);
      if (await this.#provider.observe(each.id))
        return this.#soon(waiting("Deleting", `Waiting for the ${this.#title(each.id)} to go`));
    }
    if (known || all.length > 0 || !this.#mayBeHidden) return undefined;
    return this.#soon(waiting("Deleting", `Making sure that no ${this.#name} appears, since one was just asked for`));
  }

  async #observeOnly(): Promise<Found | Outcome> {
    const { resource } = this.#deps;
    const id = resource.adopt ?? resource.id ?? this.#record?.id ?? (await this.#provider.find())[0];
    if (id === undefined) return stalled("NotFound", `This object only observes, and names no ${this.#name}`);
    const found = await this.#provider.observe(id);
    if (!found) return waiting("NotFound", `The ${this.#title(id)} does not exist`);
    // An id from the note is no more to be trusted here than elsewhere.
    return id === resource.id || this.#isOurs(found) || this.#mayAdopt(found) ? found : this.#taken(id);
  }

  async #converge(): Promise<Found | Outcome> {
    let found: Found | Outcome | undefined =
      (await this.#checkIdKept()) ?? (await this.#locate()) ?? (await this.#create());
    if (isOutcome(found)) return found;
    const { id } = found;
    // A chosen id is on record already. It stays `creating` until an update has done what a create may have left undone.
    if (this.#record?.id !== id) await this.#settle(id);
    if (this.#needsUpdate(found)) {
      const outcome = await this.#provider.change("update", found);
      if (outcome) return this.#soon(outcome);
      found = await this.#provider.observe(id);
      if (found && this.#lacksMark(found))
        return this.#soon(waiting("Updating", `The ${this.#title(id)} does not have this object's mark yet`));
      if (!found || this.#needsUpdate(found))
        return this.#soon(waiting("Updating", `The ${this.#title(id)} is being changed`));
    }
    if (this.#record!.creating) await this.#settle(id);
    if (this.#mayHaveTwin) {
      for (const twin of await this.#findOthers(id)) await this.#provider.change("delete", twin);
    }
    return found;
  }

  #needsUpdate(found: Found): boolean {
    return this.#lacksMark(found) || this.#deps.resource.upToDate?.(found.observed) === false;
  }

  /** Until an update has marked it, an adopted resource is free for others to adopt, and is not deleted. */
  #lacksMark(found: Found): boolean {
    return found.id === this.#deps.resource.adopt && !this.#isOurs(found);
  }

  /** An object that comes to name another resource must not lose sight of the one that it has. */
  async #checkIdKept(): Promise<Outcome | undefined> {
    const { adopt, id: chosen, isOurs } = this.#deps.resource;
    const [wanted, { id, adopted } = { id: undefined, adopted: undefined }] = [adopt ?? chosen, this.#record];
    if (wanted === undefined || id === undefined || id === wanted) return undefined;
    const old = adopted && isOurs === "trustEditors" ? undefined : await this.#provider.observe(id);
    if (old ? this.#isOurs(old) : !adopted && this.#mayBeHidden) {
      const remedy = `Undo that change, or make another ${this.#object.kind}`;
      return stalled(
        "IdChanged",
        `This object has the ${this.#title(id)}, and now names ${JSON.stringify(wanted)}. ${remedy}`,
      );
    }
    await this.#store({ seed: this.#seed, replaces: id });
    return undefined;
  }

  /** The resource, or why there must be no create, or nothing. */
  async #locate(): Promise<Found | Outcome | undefined> {
    const { adopt, id: chosen } = this.#deps.resource;
    const id = adopt ?? chosen ?? this.#record?.id;
    const found = id === undefined ? undefined : await this.#provider.observe(id);
    if (found) return this.#isOurs(found) ? found : this.#adopt(found);
    if (adopt !== undefined && adopt !== chosen)
      return waiting("NotFound", `The ${this.#title(adopt)}, which is to be taken over, does not exist`);
    return chosen === undefined ? (await this.#findOthers(id))[0] : undefined;
  }

  #adopt(found: Found): Found | Outcome {
    if (!this.#mayAdopt(found)) return this.#taken(found.id);
    const { isOurs, update } = this.#deps.resource;
    if (update || isOurs === "trustEditors") return found;
    const message = `To adopt, the managed resource "${this.#name}" needs an \`update\` that puts on the mark that \`isOurs\` checks`;
    throw developerError(new TypeError(message), operatorFault);
  }

  #mayAdopt({ id, observed }: Found): boolean {
    const { adopt, mayAdopt, isOurs } = this.#deps.resource;
    if (id !== adopt) return false;
    if (mayAdopt) return mayAdopt(observed);
    if (isOurs === "trustEditors") return true;
    const message =
      `To adopt, the managed resource "${this.#name}" needs \`mayAdopt\`: a function that checks that the resource is ` +
      "free to take, as one is that has no tag";
    throw developerError(new TypeError(message), operatorFault);
  }

  async #create(): Promise<Found | Outcome> {
    const { ctx, resource } = this.#deps;
    const { creating, id: lost, error } = this.#record ?? {};
    const repeatable = resource.id !== undefined || resource.idempotent;
    if (creating && !repeatable && !resource.find) return this.#unknownEnd();
    if (this.#mayBeHidden && !(creating && repeatable)) return this.#notVisible(error);
    if (lost !== undefined && !creating) {
      ctx.events.warning(this.#object, "Recreating", `The ${this.#title(lost)} no longer exists, and is made again`);
    }
    const refusal = await this.#send();
    return refusal ?? (await this.#provider.observe(this.#record!.id!)) ?? this.#notVisible();
  }

  /** Records a create, sends it, and records how it ended. Gives the provider's refusal, if that was how. */
  async #send(): Promise<Outcome | undefined> {
    const { ctx, settings, resource } = this.#deps;
    const before = this.#record;
    await this.#provider.awaitTurn();
    const pending: ExternalRecord = {
      seed: this.#seed,
      id: resource.id,
      creating: true,
      until: ctx.clock.now() + settings.timeout + settings.lag,
      repeated: before?.creating && resource.id === undefined && !resource.idempotent ? true : undefined,
      replaces: before?.creating ? before.replaces : (before?.id ?? before?.replaces),
    };
    await this.#store(pending);
    let sent = false;
    let result: unknown;
    try {
      result = await this.#provider.create(keyOf(this.#tag, pending), () => (sent = true));
    } catch (error) {
      const timedOut = error instanceof StepTimeoutError;
      const text = ReconcileContext.redact(ctx, messageOf(error)).slice(0, longestError).toWellFormed();
      const failed = { ...pending, error: text, until: timedOut ? pending.until : ctx.clock.now() + settings.lag };
      // If this write fails, the record that stands is only more cautious.
      await this.#store(sent || timedOut ? failed : before).catch(() => {});
      throw error;
    }
    if (isOutcome(result)) {
      await this.#store(before);
      return result;
    }
    const id = resource.id ?? result;
    if (!isId(id)) throw developerError(new TypeError("`create` must give the new id, as a string"), operatorFault);
    ctx.log.info({ id }, `Created the ${this.#name}`);
    await this.#store({ ...pending, id, creating: undefined, until: ctx.clock.now() + settings.lag });
    return undefined;
  }

  /** This object's resources that have its tag, but for one. A search may still list what has gone. */
  async #findOthers(except: string | undefined): Promise<Found[]> {
    const { isOurs } = this.#deps.resource;
    const others: Found[] = [];
    for (const id of await this.#provider.find()) {
      const found = id === except ? undefined : await this.#provider.observe(id);
      if (found && (isOurs === "trustEditors" || this.#isOurs(found))) others.push(found);
    }
    return others;
  }

  #isOurs({ id, observed }: Found): boolean {
    const { isOurs } = this.#deps.resource;
    return isOurs === "trustEditors" ? id === this.#record?.id : isOurs(observed, { tag: this.#tag });
  }

  get #mayBeHidden(): boolean {
    return this.#deps.ctx.clock.now() < (this.#record?.until ?? 0);
  }

  get #mayHaveTwin(): boolean {
    const { repeated, until = 0 } = this.#record ?? {};
    return repeated === true && this.#deps.ctx.clock.now() < until + twinsMs;
  }

  /** Records that this is the object's resource. */
  #settle(id: string): Promise<void> {
    const adopted = id === this.#deps.resource.adopt ? true : undefined;
    return this.#store({ ...this.#record, seed: this.#seed, id, adopted, creating: undefined, error: undefined });
  }

  async #store(record: ExternalRecord | undefined): Promise<void> {
    await this.#deps.ctx.remember(recordName(this.#name), record);
    this.#record = record;
  }

  /** Nothing in the cluster tells when the provider is done. */
  #soon(outcome: Outcome): Outcome {
    const { ctx, settings } = this.#deps;
    ctx.requeueAfter(outcome.result === "waiting" ? Math.min(soonMs, settings.poll) : settings.poll);
    return outcome;
  }

  #notVisible(error?: string): Outcome {
    const left = this.#record!.until! - this.#deps.ctx.clock.now();
    if (left > 0) this.#deps.ctx.requeueAfter(left);
    const why = error
      ? `The last attempt to create the ${this.#name} failed, and is repeated unless it took effect: ${error}`
      : undefined;
    return this.#soon(waiting("Creating", why ?? `Waiting for the ${this.#name} that was asked for to appear`));
  }

  #unknownEnd(): Outcome {
    const { error } = this.#record!;
    const annotation = noteAnnotation(recordName(this.#name));
    this.#deps.ctx.log.error(
      helpAt("createunconfirmed"),
      "Give the managed resource `find` or `idempotent`, and no create will need a person",
    );
    return stalled(
      "CreateUnconfirmed",
      `Nobody knows whether the ${this.#name} was created${error ? ` (${error})` : ""}. ` +
        `Look for it at the provider, delete it if it is there, and then remove the annotation ${annotation}`,
    );
  }

  #taken(id: string): Outcome {
    return waiting("NameTaken", `The ${this.#title(id)} exists and is not this object's: choose another name`);
  }

  #title(id: string): string {
    return `${this.#name} ${JSON.stringify(id)}`;
  }
}
