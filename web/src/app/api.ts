// The HTTP API of docs/reference/server.md.

export type Parameters = Record<string, string | number | boolean | readonly string[] | undefined>;

export class ApiError extends Error {
  constructor(
    message: string,
    readonly hint: string,
    /** 0 when the server gave no answer. */
    readonly status: number,
  ) {
    super(message);
  }
}

const token = new URLSearchParams(location.search).get("token") ?? "";

export function encode(parameters: Parameters): string {
  const encoded = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters))
    if (value !== undefined && value !== false)
      for (const item of [value].flat()) encoded.append(name, String(item));
  return encoded.toString();
}

export function tracePath(name: string, what = "", parameters: Parameters = {}): string {
  return `/api/traces/${encodeURIComponent(name)}/${what}?${encode(parameters)}`;
}

/** For where the browser makes the request, and no header can be set. */
export function withToken(path: string): string {
  return `${path}${path.includes("?") ? "&" : "?"}${encode({ token })}`;
}

/** Rows of one function's lines share a name, and the UI knows a row by its name alone. */
function nameByKey(_: string, value: unknown): unknown {
  const node = value as { key?: string; name?: string; children?: unknown } | null;
  return node?.key && node.children ? { ...node, name: node.key, function: node.name } : value;
}

function parse<T>(status: number, text: string): T {
  let body;
  try {
    body = JSON.parse(text, text.includes('"key":') ? nameByKey : undefined) as T & {
      error: string;
      hint: string;
    };
  } catch {
    throw new ApiError(`The server refused the request (${status})`, "try a narrower one", status);
  }
  if (status !== 200) throw new ApiError(body.error, body.hint, status);
  return body;
}

export type Reply = { status: number; text: string };

/** What carries requests. Where no reply comes, it throws an ApiError. */
export type Transport = {
  send(path: string, init: RequestInit): Promise<Reply>;
  sendFile(file: File, onProgress: (share: number) => void): Promise<Reply>;
};

const SERVER: Transport = {
  async send(path, init) {
    try {
      const headers = { Authorization: `Bearer ${token}` };
      const response = await fetch(path, { ...init, headers });
      return { status: response.status, text: await response.text() };
    } catch {
      throw new ApiError("The server does not answer", "check that memtrace is still running", 0);
    }
  },

  // Not by fetch(), which does not tell of its progress.
  async sendFile(file, onProgress) {
    const sending = new XMLHttpRequest();
    sending.open("POST", `/api/traces?${encode({ name: file.name })}`);
    sending.setRequestHeader("Authorization", `Bearer ${token}`);
    sending.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    await new Promise((resolve) => {
      sending.onloadend = resolve;
      sending.send(file);
    });
    if (sending.status) return { status: sending.status, text: sending.responseText };
    const hint = "check that it is a file, and that the server runs and has room for it";
    throw new ApiError(`${file.name} could not be sent`, hint, 0);
  },
};

let transport = SERVER;

/** The viewer calls this before it shows anything. */
export function replaceServer(replacement: Transport): void {
  transport = replacement;
}

/** False in the viewer, which answers queries, but has no options and changes no file. */
export function hasServer(): boolean {
  return transport === SERVER;
}

export async function request<T>(path: string, init: RequestInit = {}): Promise<T> {
  const { status, text } = await transport.send(path, init);
  return parse(status, text);
}

export function act<T>(name: string, action: string, parameters: Parameters = {}): Promise<T> {
  return request(tracePath(name, action), { method: "POST", body: JSON.stringify(parameters) });
}

export function saveOption<T>(key: string, value: T): Promise<T> {
  return request(`/api/options/${key}`, { method: "PUT", body: JSON.stringify(value) });
}

export async function upload<T>(file: File, onProgress: (share: number) => void): Promise<T> {
  const { status, text } = await transport.sendFile(file, onProgress);
  return parse(status, text);
}
