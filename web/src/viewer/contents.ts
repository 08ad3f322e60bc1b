// What a viewer's page holds beside its script. src/pages/pages.h puts it there.

export function facts(name: string): string[] {
  const elements = document.querySelectorAll<HTMLMetaElement>(`meta[name="memtrace-${name}"]`);
  return [...elements].map(({ content }) => content);
}

function decoded(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** Of gzip data in base64. */
export function unpack(base64: string): Promise<ArrayBuffer> {
  const packed = new Blob([decoded(base64)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

/** The traces or the dump of a page that was exported. */
export function takeAttachedFiles(): Promise<File[]> {
  const elements = [...document.querySelectorAll<HTMLElement>("script[data-file]")];
  // The engine unpacks a dump itself, which spares copying its text to the browser and back.
  const read = facts("kind").includes("dump") ? decoded : unpack;
  return Promise.all(
    elements.map(async (element) => {
      element.remove();
      return new File([await read(element.textContent)], element.dataset.file ?? "");
    }),
  );
}
