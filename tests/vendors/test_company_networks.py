"""Proxies, client certificates, headers, tokens, subprotocols and redirects, on real sockets."""

import asyncio
import ssl
from base64 import b64encode
from pathlib import Path

import httpx
import pytest
from cryptography.hazmat.primitives import serialization

from captionbench.harness.errors import EndpointError, InputError
from captionbench.streamers.access import Access, AccessOptions, Vendor
from captionbench.streamers.http.client import Client
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.network.http import client_settings, post
from tests.support.company import Authority, proxying
from tests.support.connecting import connected, refusal, results
from tests.support.http_stand_in import Answer, answering
from tests.support.ports import free_port
from tests.support.stand_ins import endpoint_of, listening

HERE = "wss://127.0.0.1:1"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("company"))


def greeting(requests):
    async def handler(socket):
        requests.append(socket.request)
        await socket.send(results("hello"))

    return handler


async def heard(url, name="deepgram", **options):
    async with connected(url, name, **options) as (_, viewer):
        await viewer.end
    return viewer.text


def posted_by_a_model(access, url):
    http = Client(access, url, access.headers(), retries=0, requests_per_minute=None, timeout_s=9)
    with pytest.raises(StopIteration) as done:
        next(http.post(content=b"x"))
    return b"".join(http.chunks(done.value.value))


@pytest.fixture(params=["a model's request", "signalling"])
def posted(request):
    async def posting(url, **options):
        access = Access(
            "it", read_url(url, ["http", "https"], "it"), Vendor(), AccessOptions(**options)
        )
        if request.param != "signalling":
            return await asyncio.to_thread(posted_by_a_model, access, url)
        async with httpx.AsyncClient(**client_settings(access)) as http:
            return await post(http, access, url, access.headers(), "x")

    return posting


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_mutual_tls_goes_through_a_proxy_that_wants_a_login(scheme, authority):
    tls = authority.without_demands if scheme == "https" else None
    async with (
        listening(greeting(requests := []), ssl=authority.server) as url,
        proxying(tls=tls) as (port, asked),
    ):
        proxy = f"{scheme}://ann:p%40ss@127.0.0.1:{port}"
        assert await heard(url, proxy=proxy, **authority.options) == "hello"
    assert asked[0].startswith(f"CONNECT {url.removeprefix('wss://')} HTTP/1.1")
    assert f"Proxy-Authorization: Basic {b64encode(b'ann:p@ss').decode()}" in asked[0]
    assert "Proxy-Authorization" not in requests[0].headers


async def test_so_does_a_request(posted, authority):
    with answering(Answer(b"ok"), tls=authority.server) as (url, _):
        async with proxying() as (port, asked):
            assert await posted(url, proxy=f"127.0.0.1:{port}", **authority.options) == b"ok"
    assert asked[0].startswith("CONNECT")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n", "answered HTTP 407 Who; check the cred"),
        (b"HTTP/1.0 403 Blocked\r\n\r\n", "answered HTTP 403 Blocked"),
    ],
)
async def test_a_proxys_refusal_is_not_taken_for_the_endpoints(answer, cause, posted):
    async with proxying(answer) as (port, _):
        proxy = f"http://ann:hush@127.0.0.1:{port}"
        with pytest.raises(EndpointError) as raised:
            await posted("https://127.0.0.1:1", proxy=proxy)
        for error in (raised.value, await refusal(HERE, proxy=proxy)):
            assert error.kind == "connect"
            assert f"the proxy http://127.0.0.1:{port} {cause}" in str(error)


async def test_a_proxy_that_is_absent_or_is_no_proxy_is_named():
    proxy = f"http://127.0.0.1:{free_port()}"
    assert f"the proxy {proxy} refused the connection" in str(await refusal(HERE, proxy=proxy))
    async with proxying(b"SSH-2.0\r\n") as (port, _):
        assert "gave no HTTP answer" in str(await refusal(HERE, proxy=f"127.0.0.1:{port}"))


async def test_the_environments_proxy_is_used_only_when_asked_and_no_proxy_holds(monkeypatch):
    async with listening(greeting([])) as url, proxying() as (port, asked):
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{port}")
        assert (await heard(url), len(asked)) == ("hello", 0)
        assert "HTTPS_PROXY is set" in str(await refusal(f"ws://127.0.0.1:{free_port()}"))
        assert (await heard(url, proxy="env"), len(asked)) == ("hello", 1)
        monkeypatch.setenv("NO_PROXY", "example.com, 127.0.0.1")
        assert (await heard(url, proxy="env"), len(asked)) == ("hello", 1)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
async def test_a_server_that_wants_a_certificate_gets_a_hint(version, authority, monkeypatch):
    monkeypatch.setattr(authority.server, "maximum_version", version)
    async with listening(greeting([]), ssl=authority.server) as url:
        error = await refusal(url, ca_file=authority.options["ca_file"])
    assert "cert_file and key_file" in str(error)


async def test_a_request_gets_that_hint_too(posted, authority):
    with (
        answering(Answer(b"ok"), tls=authority.server) as (url, _),
        pytest.raises(EndpointError, match="cert_file and key_file"),
    ):
        await posted(url, ca_file=authority.options["ca_file"])


async def test_an_encrypted_key_takes_its_password_from_a_variable(authority, monkeypatch):
    options = authority.options | {"cert_file": "both.pem", "key_file": None}
    key = serialization.load_pem_private_key(Path(authority.options["key_file"]).read_bytes(), None)
    locked = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"open"),
    )
    Path("both.pem").write_bytes(Path(authority.options["cert_file"]).read_bytes() + locked)
    monkeypatch.setenv("PHRASE", "open")
    async with listening(greeting([]), ssl=authority.server) as url:
        with pytest.raises(InputError, match="key_password_env"):
            await heard(url, **options)
        assert await heard(url, key_password_env="PHRASE", **options) == "hello"


@pytest.mark.parametrize(
    "headers",
    [
        "X-Team: news\nX-Gate: ${env.GATE}",
        '{"X-Team": "news", "X-Gate": "${env.GATE}"}',
        {"x-team": "news", "X-Gate": "${env.GATE}"},
    ],
)
async def test_headers_a_token_and_subprotocols_are_sent(headers, monkeypatch):
    monkeypatch.setenv("GATE", "nine")
    monkeypatch.setenv("ENTRA", "t0ken")
    async with listening(greeting(requests := []), subprotocols=["b"]) as url:
        assert await heard(url, headers=headers, token_env="ENTRA", subprotocols="a, b") == "hello"
    names = ("X-Team", "X-Gate", "Authorization", "Sec-WebSocket-Protocol")
    assert [requests[0].headers[name] for name in names] == ["news", "nine", "Bearer t0ken", "a, b"]


async def test_a_description_takes_them_too_and_may_name_its_subprotocol():
    async with listening(greeting(requests := []), subprotocols=["own"]) as url:
        Path("own.toml").write_text(
            f'url = "{url}"\nheaders.Sec-WebSocket-Protocol = "own"\n'
            '[receive]\ntext = "channel.alternatives[0].transcript"\nfinal = true',
            encoding="utf-8",
        )
        assert await heard("own.toml", "websocket", headers="X-Team: news") == "hello"
    assert requests[0].headers["X-Team"] == "news"


async def test_a_token_takes_the_place_of_the_vendors_key(monkeypatch):
    monkeypatch.setenv("ENTRA", "t0ken")
    monkeypatch.setenv("AZURE_API_KEY", "k3y")
    url = "https://mine.openai.azure.com"
    endpoint = endpoint_of("openai-realtime", url, token_env="ENTRA", commit="server")
    await endpoint.start(print)
    assert endpoint.headers == {"Authorization": "Bearer t0ken"}


async def test_values_are_secrets_but_a_word_in_a_header_may_still_be_captioned():
    headers = {"X-Tenant": "tenant-4711", "X-Team": "captioning", "X-Version": "1"}
    options = {"headers": headers, "proxy": "http://ann:hush-hush@127.0.0.1:3128"}
    traits = await (endpoint := endpoint_of("deepgram", HERE, **options)).start(print)
    assert traits.settings["transport"]["proxy"] == "http://127.0.0.1:3128"
    assert traits.settings["transport"]["headers"] == list(headers)
    error = endpoint.access.refusal(401, "tenant-4711 captioning hush-hush")
    assert "HTTP 401: *** *** ***" in str(error)
    assert not any(value in str(traits.settings) for value in ("4711", "captioning", "hush"))
    assert {"tenant-4711", "hush-hush"} <= set(
        traits.secrets
    ) and "captioning" not in traits.secrets


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"proxy": "socks5://ann:hush@127.0.0.1:1080"}, "SOCKS does not"),
        ({"proxy": "http://ann:12/hush@127.0.0.1:3128"}, "percent-encoded"),
        ({"proxy": "env"}, "HTTPS_PROXY is not set"),
        ({"headers": "hush"}, "Name: value"),
        ({"headers": {"X": "hush\r\nHost: b"}}, "one line of ASCII"),
        ({"headers": "Upgrade: hush"}, "the transport's own"),
        ({"headers": "X: ${env.ABSENT}"}, "set ABSENT"),
        ({"subprotocols": "hush hush"}, "commas"),
        ({"token_env": "hush.pasted"}, "the token_env variable"),
        ({"token_env": "A", "key_env": "B"}, "not both"),
        ({"key_file": "key.pem"}, "give cert_file too"),
        ({"cert_file": "absent.pem"}, "cert_file absent.pem is missing"),
        ({"cert_file": __file__}, "must be a PEM certificate"),
    ],
)
async def test_a_mistake_is_named_before_the_run_and_shows_no_secret(options, cause):
    with pytest.raises(InputError, match=cause) as raised:
        await endpoint_of("deepgram", HERE, **options).start(print)
    assert "hush" not in str(raised.value)


def redirecting(location):
    def redirect(connection, request):
        if not request.path.startswith("/new"):
            response = connection.respond(302, "")
            response.headers["Location"] = location.format(host=request.headers["Host"])
            return response

    return redirect


@pytest.mark.parametrize(
    ("location", "query"), [("/new", "model=nova-3"), ("http://{host}/new?api-key=k", "api-key=k")]
)
async def test_a_redirect_in_the_origin_is_followed_with_the_headers(location, query):
    async with listening(greeting(requests := []), process_request=redirecting(location)) as url:
        assert await heard(url, headers="X-Team: news") == "hello"
    assert query in requests[0].path and requests[0].headers["X-Team"] == "news"


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("ws://127.0.0.1:1/new?api-key=hush", "to ws://127.0.0.1:1, another origin"),
        ("wss://{host}/new?api-key=hush", "another origin"),
        ("/again?api-key=hush", "over 5 times"),
        ("ws://[hush/", "no valid address"),
    ],
)
async def test_any_other_is_refused_and_its_key_is_not_shown(location, cause):
    async with listening(None, process_request=redirecting(location)) as url:
        error = str(await refusal(url))
    assert cause in error and "hush" not in error


async def test_a_request_is_posted_again_where_it_is_redirected(posted):
    moved = Answer(status=307, headers={"Location": "/new?key=hush"})
    with (
        answering(moved, Answer(b"no route for key=hush", 404)) as (url, requests),
        pytest.raises(EndpointError, match=r"404: no route for key=\*\*\*"),
    ):
        await posted(url, headers="X-Team: news")
    again = requests[1]
    assert (again.path, again.body, again.headers["X-Team"]) == ("/new?key=hush", b"x", "news")
