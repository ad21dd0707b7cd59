import type { SeedLanguage } from './language.ts';

const CLIENT = `import json
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen


class ServiceError(Exception):
    pass


def get_item(base_url, item_id):
    try:
        with urlopen(f"{base_url}/items/{quote(item_id, safe='')}", timeout=30) as response:
            return json.load(response)
    except HTTPError as error:
        with error:
            raise ServiceError(f"The service answered {error.code}: {error.read().decode()}") from None
`;

const TESTS = `import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from client import ServiceError, get_item


# A stand-in, which proves nothing about your service. Delete it, and set BASE_URL to the real one.
class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        found = self.path == "/items/1"
        self.send_response(200 if found else 404)
        self.end_headers()
        self.wfile.write(b'{"id": "1", "title": "First item"}' if found else b"unknown item")

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", 0), StandIn)
Thread(target=server.serve_forever, daemon=True).start()
BASE_URL = f"http://127.0.0.1:{server.server_port}"


class ClientTest(unittest.TestCase):
    def test_gets_an_item(self):
        self.assertEqual(get_item(BASE_URL, "1"), {"id": "1", "title": "First item"})

    def test_passes_on_why_the_service_refused(self):
        with self.assertRaisesRegex(ServiceError, "404: unknown item"):
            get_item(BASE_URL, "none")
`;

export const PYTHON: SeedLanguage = {
  title: 'Python',
  test: 'python3 -m unittest',
  assets: (name) => ({
    'pyproject.toml': `[project]\nname = "${name}"\nversion = "0.1.0"\nrequires-python = ">=3.9"\ndependencies = []\n`,
    'client.py': CLIENT,
    'test_client.py': TESTS,
  }),
};
