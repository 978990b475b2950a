"""An endpoint that is made anew whenever one of its keys has changed.

Keys end up in headers, signed addresses, first messages and child processes. Making the endpoint
again reaches all of those, and asks nothing of any protocol.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import unquote_plus
from weakref import WeakValueDictionary

from captionbench.harness.endpoint import (
    Connection,
    Endpoint,
    EndpointSpec,
    Listener,
    Renewal,
    Traits,
)
from captionbench.harness.errors import CaptionbenchError, EndpointError, InputError
from captionbench.harness.options import each_text
from captionbench.harness.progress import Progress, silent
from captionbench.streamers.network.credentials import Keys, credential, read_credential, using
from captionbench.streamers.network.secrets import longest_first, with_variables
from captionbench.streamers.registry import create_endpoint

_FRESH_S = 1.0  # streams that connect together share one reading
_REMEMBERED_KEYS = 8


@dataclass
class _Made:
    endpoint: Endpoint
    listeners: WeakValueDictionary[int, Listener] = field(default_factory=WeakValueDictionary)

    @property
    def is_idle(self) -> bool:
        return all(getattr(listener, "is_aborted", False) for listener in self.listeners.values())


class RenewingEndpoint:
    def __init__(
        self, spec: EndpointSpec, create: Callable[[EndpointSpec], Endpoint] = create_endpoint
    ) -> None:
        self._spec = spec
        self._create_from = create
        self._filled_in: list[str] = []
        self._keys: Keys = {}
        with using(self._keys):
            self._current: _Made | None = _Made(self._create())
        self._retired: list[_Made] = []
        self._secrets: deque[tuple[str, ...]] = deque(maxlen=_REMEMBERED_KEYS)
        self._trouble = ""
        self._read_at = -math.inf
        self._reading: asyncio.Task[None] | None = None

    async def start(self, progress: Progress) -> Traits:
        assert self._current
        with using(self._keys):
            traits = self._hiding(await self._current.endpoint.start(progress))
        return replace(traits, renew=self._renew) if any(self._keys.values()) else traits

    async def connect(self, listener: Listener) -> Connection:
        if self._current is None:
            raise EndpointError(self._trouble, "auth")
        self._current.listeners[id(listener)] = listener
        return await self._current.endpoint.connect(listener)

    async def stop(self) -> Mapping[str, float]:
        if self._reading:
            self._reading.cancel()
        while self._retired:
            await self._retired.pop().endpoint.stop()
        return await self._current.endpoint.stop() if self._current else {}

    def _create(self) -> Endpoint:
        """With each ${env.NAME} filled in. Headers see to their own."""
        spec, self._filled_in = self._spec, []

        def filled(template: str) -> str:
            text, values = with_variables(template, spec.label, credential)
            self._filled_in += values
            return text

        options = {
            name: value if name in ("headers", "subprotocols") else each_text(value, filled)
            for name, value in spec.options.items()
        }
        return self._create_from(
            replace(spec, target=each_text(spec.target, filled), options=options)
        )

    def _hiding(self, traits: Traits) -> Traits:
        secrets = (*self._filled_in, *map(unquote_plus, self._filled_in))

        def shown(text: str) -> str:
            return "***" if any(secret in text for secret in secrets) else text

        settings = each_text(traits.settings, shown)
        every = longest_first([*secrets, *self._keys.values(), *traits.secrets])
        return replace(traits, settings=settings, secrets=every)

    async def _renew(self) -> Renewal:
        is_stale = asyncio.get_running_loop().time() - self._read_at >= _FRESH_S
        if self._reading is None or (self._reading.done() and is_stale):
            self._reading = asyncio.create_task(self._read())
        await asyncio.shield(self._reading)
        return Renewal(tuple(secret for each in self._secrets for secret in each), self._trouble)

    async def _read(self) -> None:
        try:
            keys = await asyncio.to_thread(_read_again, self._keys)
            if keys != self._keys or self._current is None:
                await self._make_anew(keys)
            await self._stop_idle()
            self._trouble = ""
        except CaptionbenchError as error:
            self._trouble = f"the key could not be read again ({error})"
        finally:
            self._read_at = asyncio.get_running_loop().time()

    async def _make_anew(self, keys: Keys) -> None:
        with using(keys):
            endpoint = self._create()
            self._retired += filter(None, [self._current])
            self._current = None
            await self._stop_idle()  # first, since it may hold a port or a device
            try:
                traits = await endpoint.start(silent)
            except BaseException:
                await endpoint.stop()
                raise
        self._current, self._keys = _Made(endpoint), keys
        self._secrets.append(self._hiding(traits).secrets)

    async def _stop_idle(self) -> None:
        for made in [made for made in self._retired if made.is_idle]:
            self._retired.remove(made)
            await made.endpoint.stop()


def _read_again(last: Keys) -> Keys:
    keys = {names: read_credential(names) for names in last}
    if any(last[names] and not key for names, key in keys.items()):
        raise InputError("it is no longer set")  # as while .env is being rewritten
    return keys
