const slabSize = 2 ** 18;

/** Memory that only one chunk refers to. */
class Slab extends ArrayBuffer {}

/**
 * Gathers the chunks of a reply. Past its first part they are copied into slabs, which `drain` frees as it goes.
 *
 * A socket's own chunks may share their memory, so only the collector can free them. Kept for as long as a large page
 * takes, they wait for a full collection, and with 64 MiB waiting V8 spends milliseconds on each one that arrives.
 */
export class BufferedBody {
  readonly chunks: Buffer[] = [];
  size = 0;
  #slab: Buffer | undefined;
  #filled = 0;

  add(chunk: Buffer): void {
    this.size += chunk.length;
    if (this.size <= slabSize) return void this.chunks.push(chunk);
    for (let copied = 0; copied < chunk.length;) {
      if (!this.#slab || this.#filled === slabSize) {
        this.#slab = Buffer.from(new Slab(slabSize));
        this.#filled = 0;
        this.chunks.push(this.#slab);
      }
      const count = chunk.copy(this.#slab, this.#filled, copied);
      copied += count;
      this.#filled += count;
      this.chunks[this.chunks.length - 1] = this.#slab.subarray(0, this.#filled);
    }
  }

  /** All of it, at once. */
  bytes(): Buffer {
    return this.chunks.length === 1 ? this.chunks[0]! : Buffer.concat(this.chunks);
  }

  /** Takes the chunks out one by one. A chunk is valid until the next is asked for. */
  *drain(): Generator<Buffer, void> {
    const chunks = this.chunks.splice(0).reverse();
    for (let chunk = chunks.pop(); chunk; chunk = chunks.pop()) {
      yield chunk;
      if (chunk.buffer instanceof Slab) chunk.buffer.transfer(0);
    }
  }
}

/** A body without its gzip encoding, or `undefined` if that is broken. */
export async function gunzip({ chunks }: BufferedBody): Promise<BufferedBody | undefined> {
  const stream = (await import("node:zlib")).createGunzip({ chunkSize: slabSize });
  for (const chunk of chunks.splice(0)) stream.write(chunk);
  const body = new BufferedBody();
  try {
    for await (const chunk of stream.end()) body.add(chunk as Buffer);
    return body;
  } catch {
    return undefined;
  }
}
