"""Settings for a model or command to consult. A project's own files can never supply them."""

import ipaddress
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

Reflector = Literal["builtin", "model", "command", "none"]
Provider = Literal["anthropic", "openai"]


class ModelSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str | None = None
    provider: Provider | None = None
    endpoint: str | None = None
    max_usd: Annotated[float, Meta(ge=0)] = 0.5
    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] = 120
    chunk_tokens: Annotated[int, Meta(ge=200)] = 12_000
    reply_tokens: Annotated[int, Meta(ge=50)] = 2_000

    @property
    def protocol(self) -> Provider:
        return self.provider or (
            "anthropic" if (self.name or "").startswith("claude") else "openai"
        )

    @property
    def is_local(self) -> bool:
        try:
            host = urlsplit(self.endpoint or "").hostname or ""
            return host == "localhost" or ipaddress.ip_address(host).is_loopback
        except ValueError:
            return False
