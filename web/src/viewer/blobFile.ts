// A Blob as a file that a worker reads by slices, and may append to.

// Only workers have it.
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}

// Each read of a Blob is a round trip to another process, and most of a trace's chunks are small.
const PIECE_BYTES = 1 << 20;
const KEPT_PIECES = 16;

export class BlobFile {
  /** By their offsets, with the one that was used last at the end. */
  private readonly pieces = new Map<number, Uint8Array>();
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
    this.pieces.clear();
  }

  /** Returns how many bytes it has read, which is fewer only where the file ends. */
  read(offset: number, into: Uint8Array): number {
    const count = Math.max(0, Math.min(into.length, this.blob.size - offset));
    for (let done = 0; done < count;) {
      const skipped = (offset + done) % PIECE_BYTES;
      const bytes = this.piece(offset + done - skipped).subarray(skipped, skipped + count - done);
      if (!bytes.length) throw new DOMException("The file has shrunk", "NotReadableError");
      into.set(bytes, done);
      done += bytes.length;
    }
    return count;
  }

  private piece(offset: number): Uint8Array {
    const slice = () => this.blob.slice(offset, offset + PIECE_BYTES);
    const piece =
      this.pieces.get(offset) ?? new Uint8Array(new FileReaderSync().readAsArrayBuffer(slice()));
    this.pieces.delete(offset);
    this.pieces.set(offset, piece);
    const [oldest] = this.pieces.keys();
    if (oldest !== undefined && this.pieces.size > KEPT_PIECES) this.pieces.delete(oldest);
    return piece;
  }
}
