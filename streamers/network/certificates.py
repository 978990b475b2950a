"""Whom we trust over TLS, and the certificate that we show."""

import ssl
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import certifi

from captionbench.harness.errors import InputError


@dataclass(frozen=True)
class Certificates:
    place: str = field(compare=False)
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None  # by default, the key is in `cert_file`
    password: str | None = field(default=None, repr=False)

    def context(self, alpn: str | None = None) -> ssl.SSLContext:
        return _context(self, alpn, public_too=not self.ca_file)

    def proxy_context(self) -> ssl.SSLContext:
        """A proxy may have another authority than the endpoint, and is shown no certificate."""
        return _context(Certificates(self.place, self.ca_file), None, public_too=True)


@cache
def _context(files: Certificates, alpn: str | None, *, public_too: bool) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=files.ca_file)
    except OSError as error:
        raise InputError(
            f"{files.place}: ca_file {files.ca_file} is missing or is not PEM"
        ) from error
    if public_too:  # python.org's macOS builds come with no authorities
        context.load_verify_locations(certifi.where())
    context.options |= ssl.OP_NO_RENEGOTIATION  # a write must never have to wait for a read
    if alpn:
        context.set_alpn_protocols([alpn])
    if files.cert_file or files.key_file:
        _show_certificate(context, files)
    return context


def _show_certificate(context: ssl.SSLContext, files: Certificates) -> None:
    def password() -> str:
        """Without this, OpenSSL would ask at the terminal."""
        if files.password is None:
            raise InputError(
                f"{files.place}: the certificate's key is encrypted; "
                "name its password's variable with --option key_password_env=NAME"
            )
        return files.password

    if not files.cert_file:
        raise InputError(f"{files.place}: key_file is a client certificate's; give cert_file too")
    for option, path in (("cert_file", files.cert_file), ("key_file", files.key_file)):
        if path and not Path(path).is_file():
            raise InputError(f"{files.place}: {option} {path} is missing")
    try:
        context.load_cert_chain(files.cert_file, files.key_file, password)
    except OSError as error:
        key = f"key_file {files.key_file}" if files.key_file else "that file too, or in key_file"
        raise InputError(
            f"{files.place}: cert_file {files.cert_file} must be a PEM certificate, with its own "
            f"key in {key}{', and the right password' if files.password else ''}"
        ) from error
