import { Namespace } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { poll } from "./poll.ts";

/**
 * Makes a create in a namespace that may have just been made anew. Admission reads namespaces from a cache, and refuses
 * it for as long as that shows the last one of the name as terminating.
 */
export async function onceAdmitted<T>(client: Client, create: () => Promise<T>): Promise<T> {
  const { made } = await poll("the API server admits objects to a new namespace", async () => {
    try {
      return { made: await create() };
    } catch (error) {
      if (!isApiError(error) || !error.causes.some(({ reason }) => reason === "NamespaceTerminating")) throw error;
      const name = error.request?.namespace;
      if (!name || (await client.get(Namespace, { name }))?.status?.phase !== "Active") throw error;
      return false;
    }
  });
  return made;
}
