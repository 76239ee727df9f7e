"""The server's one kind of error, on the WebSocket and over HTTP."""

from typing import Any, Literal

Code = Literal[
    "bad_message",
    "bad_image",
    "too_large",
    "no_face",
    "bad_model",
    "busy",
    "timeout",
    "token",
    "host",
    "origin",
]
_STATUS: dict[Code, int] = {
    "too_large": 413,
    "busy": 503,
    "timeout": 408,
    "token": 401,
    "host": 403,
    "origin": 403,
}


class RefusalError(Exception):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code, self.status = code, _STATUS.get(code, 400)

    def to_dict(self) -> dict[str, Any]:
        return {"type": "error", "code": self.code, "message": str(self)}
