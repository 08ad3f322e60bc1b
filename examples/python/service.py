"""A web service that leaks, and a client that loads it. docs/guide.md finds the leak."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import ProxyHandler, build_opener


class Quote:
    def __init__(self, product: str) -> None:
        self.product = product
        self.offers = []
        for number in range(40):
            self.offers.append(f"{product} from shop {number}")


quotes: dict[str, Quote] = {}


def quote_for(path: str) -> Quote:
    if path not in quotes:  # The key holds the request's id, so it never comes again.
        quotes[path] = Quote(path.partition("?")[0])
    return quotes[path]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(quote_for(self.path).offers).encode())

    def log_message(self, format: str, *arguments: object) -> None:
        pass


server = HTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
client = build_opener(ProxyHandler({}))
for request in range(2000):
    client.open(f"http://127.0.0.1:{server.server_port}/tea?request={request}").read()
print("Served 2000 requests. Press Enter to stop.", flush=True)
sys.stdin.readline()
