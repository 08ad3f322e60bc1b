// A Blob as a file that a worker reads by slices, and may append to.

// Only workers have it.
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}

// Each read of a Blob is a round trip to another process, which costs as much as 100 KiB of data.
// So a read takes more than was asked for, and ever more while reads follow each other.
const LEAST_AHEAD_BYTES = 32 << 10;
const MOST_AHEAD_BYTES = 2 << 20;
const KEPT_SLICES = 4;

// Chromium frees a slice only in a full collection, and starts those by how much memory buffers
// take. A large one that is never touched starts one early, at no cost in resident memory.
const COLLECT_EVERY_BYTES = 8 << 20;
const BALLAST_BYTES = 128 << 20;

type Slice = { offset: number; bytes: Uint8Array };

let uncollectedBytes = 0;

function readSlice(blob: Blob, offset: number, size: number): Slice {
  const buffer = new FileReaderSync().readAsArrayBuffer(blob.slice(offset, offset + size));
  if (!buffer.byteLength) throw new DOMException("The file has shrunk", "NotReadableError");
  uncollectedBytes += buffer.byteLength;
  if (uncollectedBytes > COLLECT_EVERY_BYTES) {
    uncollectedBytes = 0;
    Object.freeze(new ArrayBuffer(BALLAST_BYTES));
  }
  return { offset, bytes: new Uint8Array(buffer) };
}

export class BlobFile {
  /** The latest first. */
  private slices: Slice[] = [];
  private aheadBytes = LEAST_AHEAD_BYTES;
  private appended: Blob[] = [];

  constructor(private start = new Blob()) {}

  get blob(): Blob {
    if (this.appended.length) this.start = new Blob([this.start, ...this.appended]);
    this.appended = [];
    return this.start;
  }

  /** The browser holds the bytes from now on, and may move them to its disk. */
  append(bytes: Uint8Array<ArrayBuffer>): void {
    this.appended.push(new Blob([bytes]));
  }

  /** Returns how many bytes it has read, which is fewer only where the file ends. */
  read(offset: number, into: Uint8Array): number {
    const count = Math.max(0, Math.min(into.length, this.blob.size - offset));
    for (let done = 0; done < count;) {
      const slice = this.sliceWith(offset + done, count - done);
      const skipped = offset + done - slice.offset;
      const bytes = slice.bytes.subarray(skipped, skipped + count - done);
      into.set(bytes, done);
      done += bytes.length;
    }
    return count;
  }

  private sliceWith(offset: number, wantedBytes: number): Slice {
    const gapAfter = (slice: Slice) => offset - slice.offset - slice.bytes.length;
    const held = this.slices.find((slice) => slice.offset <= offset && gapAfter(slice) < 0);
    if (held) return held;
    const isOnward = this.slices.some(
      (slice) => gapAfter(slice) >= 0 && gapAfter(slice) < LEAST_AHEAD_BYTES,
    );
    this.aheadBytes = isOnward
      ? Math.min(2 * this.aheadBytes, MOST_AHEAD_BYTES)
      : LEAST_AHEAD_BYTES;
    const size = Math.min(wantedBytes, MOST_AHEAD_BYTES) + this.aheadBytes;
    const slice = readSlice(this.blob, offset, size);
    this.slices = [slice, ...this.slices.slice(0, KEPT_SLICES - 1)];
    return slice;
  }
}
