"""A Google service account's key file, which signs its own tokens.

No host is asked for a token, and Google's search for default credentials is never made.
"""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from google.auth import crypt, jwt

from captionbench.harness.errors import InputError

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_LIFETIME_S = 3600
_RENEW_AFTER_S = 1800
_LARGEST_FILE_BYTES = 2**16
TOKEN_ADVICE = (
    "put the output of `gcloud auth print-access-token` in a variable, and name it with "
    "--option token_env=NAME"
)


class _KeyFile(msgspec.Struct):
    client_email: str
    private_key: str
    private_key_id: str
    project_id: str | None = None


class ServiceAccount:
    def __init__(self, path: str, place: str) -> None:
        try:
            with Path(path).expanduser().open(encoding="utf-8-sig") as file:
                key = msgspec.json.decode(file.read(_LARGEST_FILE_BYTES), type=_KeyFile)
            self._signer = crypt.RSASigner.from_string(key.private_key, key.private_key_id)
        except OSError as error:
            # Some put the key itself where its path belongs.
            name = "the credentials file" if "{" in path else path
            raise InputError(f"{place}: {name} cannot be read ({error.strerror})") from None
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise InputError(
                f"{place}: {path} is no service account's key; for any other, {TOKEN_ADVICE}"
            ) from None
        self.project, self.key_id, self._email = (
            key.project_id,
            key.private_key_id,
            key.client_email,
        )
        self._token, self._signed_at = "", 0

    async def token(self, hide: Callable[[str], None]) -> str:
        if (now := int(time.time())) - self._signed_at > _RENEW_AFTER_S:
            claims = {"iss": self._email, "sub": self._email, "scope": _SCOPE}
            times = {"iat": now, "exp": now + _LIFETIME_S}
            if self._token:
                self._signed_at = now  # others use the old one meanwhile
            # It takes milliseconds, which the pacing loop cannot spare.
            signed = await asyncio.to_thread(jwt.encode, self._signer, claims | times)
            self._token, self._signed_at = signed.decode(), now
            hide(self._token)
        return self._token
