"""Settings for a model or command to consult. A project's own files can never supply them."""

import ipaddress
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

Reflector = Literal["agent", "builtin", "model", "command", "none"]
Critic = Literal["agent", "builtin", "model", "command"]
Provider = Literal["anthropic", "openai"]


class AgentSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str | None = None
    model: str | None = None
    provider: str | None = None  # as it was named when the owner agreed


class ModelSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str | None = None
    provider: Provider | None = None
    endpoint: str | None = None
    max_usd: Annotated[float, Meta(ge=0)] = 0.5
    max_requests: Annotated[int, Meta(ge=1)] = 30
    max_tokens: Annotated[int, Meta(ge=1)] = 400_000
    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] = 300
    chunk_tokens: Annotated[int, Meta(ge=200)] = 20_000
    reply_tokens: Annotated[int, Meta(ge=50)] = 4_000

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
