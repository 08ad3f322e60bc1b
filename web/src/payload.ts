// The data that page_write() of src/pages/pages.h put into a self-contained page.

function unpacked(): Response {
  const text = atob(document.getElementById("payload")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

export async function readPayload(): Promise<Uint8Array> {
  return new Uint8Array(await unpacked().arrayBuffer());
}

export async function readJsonPayload<T>(): Promise<T> {
  return (await unpacked().json()) as T;
}
