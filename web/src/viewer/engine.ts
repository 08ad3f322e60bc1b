// An instance of the engine's WebAssembly module. src/viewer/page.h describes its functions.

/** What the module imports: src/base/os/wasm/host.h and src/viewer/page.h. */
export type Host = {
  open(name: string): number;
  create(): number;
  close(fd: number): void;
  size(fd: number): number;
  read(fd: number, offset: number, into: Uint8Array): number;
  append(fd: number, bytes: Uint8Array<ArrayBuffer>): void;
  replace(fd: number): void;
  reply(status: number, text: string): void;
};

export class OutOfMemory extends Error {}

type Exports = {
  memory: WebAssembly.Memory;
  _initialize(): void;
  allocate(size: number): number;
  add(name: number): void;
  ask(words: number, keepsSession: boolean): void;
  isRepeated(words: number): number;
};

const WASI_UNSUPPORTED = 52;

export class Engine {
  private exports!: Exports;

  /** Without a host, it can only say which requests are repeated. */
  static async start(module: WebAssembly.Module, host?: Host): Promise<Engine> {
    const engine = new Engine();
    const instance = await WebAssembly.instantiate(module, {
      host: engine.hostImports(host as Host),
      // The C library's streams refer to these, but the engine writes only to memory.
      wasi_snapshot_preview1: new Proxy({}, { get: () => () => WASI_UNSUPPORTED }),
    });
    engine.exports = instance.exports as Exports;
    engine.exports._initialize();
    return engine;
  }

  add(name: string): void {
    this.exports.add(this.put([name]));
  }

  ask(words: readonly string[], keepsSession: boolean): void {
    this.exports.ask(this.put(words), keepsSession);
  }

  isRepeated(words: readonly string[]): boolean {
    return !!this.exports.isRepeated(this.put(words));
  }

  // WebAssembly's integers come as signed, and memory may be larger than 2 GiB.
  private bytes(address: number, size?: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.exports.memory.buffer, address >>> 0, size && size >>> 0);
  }

  private text(address: number, size = this.bytes(address).indexOf(0)): string {
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.bytes(address, size));
  }

  private put(words: readonly string[]): number {
    const encoded = new TextEncoder().encode([...words, "", ""].join("\0"));
    const address = this.exports.allocate(encoded.length);
    this.bytes(address).set(encoded);
    return address;
  }

  private hostImports(host: Host): WebAssembly.ModuleImports {
    return {
      open: (name: number) => host.open(this.text(name)),
      create: () => host.create(),
      close: (fd: number) => host.close(fd),
      size: (fd: number) => BigInt(host.size(fd)),
      read: (fd: number, offset: bigint, data: number, size: number) =>
        host.read(fd, Number(BigInt.asUintN(64, offset)), this.bytes(data, size)),
      append: (fd: number, data: number, size: number) => host.append(fd, this.bytes(data, size)),
      replace: (fd: number) => host.replace(fd),
      reply: (status: number, body: number, size: number) =>
        host.reply(status, this.text(body, size)),
      outOfMemory: () => {
        throw new OutOfMemory();
      },
    };
  }
}
