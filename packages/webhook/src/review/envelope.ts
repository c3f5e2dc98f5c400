import { isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import { messageOf, redactText } from "@keelson/manager";
import type { Redactor } from "@keelson/manager";
import { BadRequest } from "../json/parse.ts";

/** The `request` of a review of the given type. Throws `BadRequest` for anything else. */
export function requestOf(review: unknown, apiVersion: string, kind: string): Fields & { uid: string } {
  if (!isFields(review) || review.kind !== kind) throw new BadRequest(`the body must be of kind ${kind}`);
  if (review.apiVersion !== apiVersion) throw new BadRequest(`the apiVersion must be ${apiVersion}`);
  const { request } = review;
  if (!isFields(request)) throw new BadRequest("request must be an object");
  if (typeof request.uid !== "string" || !request.uid) throw new BadRequest("request.uid must be a string");
  return request as Fields & { uid: string };
}

/** What was thrown, as text that may be published. */
export function describeError(error: unknown, redactor?: Redactor): string {
  // A thrown object could hold anything, and this text goes to whoever made the request.
  const publishable = error instanceof Error || typeof error === "string";
  if (!publishable) return "it threw something that is not an Error";
  return redactor?.redact(messageOf(error)) ?? redactText(messageOf(error));
}
