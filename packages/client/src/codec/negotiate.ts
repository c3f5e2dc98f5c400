// Which encodings a request asks for and is sent in, and which codec reads its reply.
import type { ApiRequest } from "../types.ts";
import type { Codec, EncodedBody } from "./codec.ts";
import { json } from "./json/codec.ts";
import { encode } from "./json/encode.ts";
import { protobuf } from "./protobuf/codec.ts";

const codecs: readonly Codec[] = [json, protobuf];

/** `Accept` headers, by what is asked for. An aggregated API may answer one for metadata with whole objects. */
export const accept = {
  object: "application/json",
  metadata: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
  metadataList: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
  /** Discovery and OpenAPI. */
  document: "application/json",
  /** A subresource, which may be text. */
  anything: "application/json, */*",
} as const;

/** An `Accept` header that asks for what `types` asks for first, in `codec`'s encoding if the server has that. */
export function preferring(codec: Codec | undefined, types: string): string {
  return codec ? `${types.split(",", 1)[0]!.replace(json.mediaType, codec.mediaType)},${types}` : types;
}

/** The ways to patch an object. */
export type PatchType = "merge" | "json" | "strategic" | "apply";

const patchMediaTypes: Readonly<Record<PatchType, string>> = {
  merge: "application/merge-patch+json",
  json: "application/json-patch+json",
  strategic: "application/strategic-merge-patch+json",
  apply: "application/apply-patch+yaml",
};

/** The codec that a `Content-Type` header names, if there is one. */
export function codecNamed(contentType: string | string[] | undefined): Codec | undefined {
  return codecs.find(({ mediaType }) => contentType?.includes(mediaType));
}

/** The codec for a reply that must hold a value. Gateways drop or change the header, so JSON is the default. */
export function codecOfReply(contentType: string | string[] | undefined): Codec {
  return codecNamed(contentType) ?? json;
}

/** The body of a create, an update or a delete. */
export function encodeObject(value: unknown, request: ApiRequest): EncodedBody {
  return { type: json.mediaType, bytes: encode(value, request) };
}

/** The body of a patch, whose type fixes its encoding. */
export function encodePatch(type: PatchType, value: unknown, request: ApiRequest): EncodedBody {
  return { type: patchMediaTypes[type], bytes: encode(value, request, type === "apply") };
}
