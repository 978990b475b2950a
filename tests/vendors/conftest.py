import os
import ssl

import pytest
import trustme

from captionbench.scenarios.suites import load_suite

VENDORS = ("AWS_", "AZURE_", "GOOGLE_", "OPENAI_", "SPEECH_")


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch, tmp_path):
    """No real key, .env or proxy may reach a test."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_PROXY")) or name.startswith(VENDORS):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def clip():
    """It says: Thank you for coming, and have a safe trip home."""
    return load_suite("demo").clips[-1]


@pytest.fixture(scope="session")
def private_tls(tmp_path_factory):
    """A server's context for 127.0.0.1, and the file of the authority that signed it."""
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    ca_file = tmp_path_factory.mktemp("tls") / "ca.pem"
    authority.cert_pem.write_to_path(ca_file)
    return context, str(ca_file)
