"""Stylesheets, scripts and images. A file's URL changes with its content, so caches may keep it."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from starlette.responses import Response

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOR_A_YEAR = "max-age=31536000, immutable"


@dataclass(frozen=True)
class StaticFile:
    content: bytes
    media_type: str
    version: str

    @classmethod
    def read(cls, file: Path) -> "StaticFile":
        content = file.read_bytes()
        return cls(content, _MEDIA_TYPES[file.suffix], sha256(content).hexdigest()[:12])

    def response(self, version: str | None) -> Response:
        # During an upgrade, a page of one release can ask a node of another for its file.
        caching = _FOR_A_YEAR if version == self.version else "no-store"
        return Response(self.content, 200, {"Cache-Control": caching}, self.media_type)


STATIC_FILES = {
    f"/static/{file.name}": StaticFile.read(file)
    for file in Path(__file__).with_name("static").iterdir()
    if file.suffix in _MEDIA_TYPES
}
