"""Secret variables are withheld and masked, and ordinary ones are left alone."""

import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from workbench.workspace.credentials import credential_paths
from workbench.workspace.likely_secrets import secrets_in
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets, environment_without_keys

KEY = "Zq9f8e7d6c5b4a39281706"

# litellm reads a variable by its name, or keeps the name in a constant or in its providers.json.
READS = re.compile(
    r"""(?:(?:get_secret\w*|getenv|environ\.get|environ)[(\[]\s*(?:secret_name=)?"""
    r"""|_ENV(?:_VAR)?(?:: \w+)? = |"api_key_env": )["']([A-Z][A-Z\d_]+)["']"""
)
MAY_BE_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|JWT|AUTH")
SETTINGS = re.compile(r"TIKTOKEN|_TOKENS$|_CACHING$|_(URL|HOST|BASE)$")
PLACES = re.compile(r"_(FILE|DIR)$")
# Each of these is a name inside one of the folders that are hidden.
FILE_NAMES = {"GITHUB_COPILOT_ACCESS_TOKEN_FILE", "XAI_OAUTH_AUTH_FILE"}


@pytest.fixture(scope="module")
def read_by_litellm():
    """The variables that litellm's providers read and that sound as if they concern a login."""
    root = Path(find_spec("litellm").origin).parent
    files = [*(root / "llms").rglob("*.py"), *(root / "llms").rglob("*.json")]
    files += [root / "main.py", root / "utils.py"]
    files += [root / "litellm_core_utils" / "get_llm_provider_logic.py"]
    names = {name for file in files for name in READS.findall(file.read_text("utf-8"))}
    return {name for name in names if MAY_BE_SECRET.search(name) and not SETTINGS.search(name)}


def test_every_key_that_litellm_reads_is_withheld_and_masked(bench, monkeypatch, read_by_litellm):
    keys = {name for name in read_by_litellm if not PLACES.search(name)}
    assert {"ANTHROPIC_API_KEY", "WATSONX_ZENAPIKEY", "SCW_SECRET_KEY"} < keys
    values = {name: f"key-{number:04}-of-litellm" for number, name in enumerate(sorted(keys))}
    for name, value in values.items():
        monkeypatch.setenv(name, value)

    assert keys & environment_without_keys().keys() == set()
    assert Secrets(Repository.around(bench.root)).names_in(str(values)) == sorted(keys)


def test_every_credential_file_that_litellm_reads_is_hidden(tmp_path, monkeypatch, read_by_litellm):
    places = {name: tmp_path / name for name in read_by_litellm - FILE_NAMES if PLACES.search(name)}
    assert "AWS_WEB_IDENTITY_TOKEN_FILE" in places
    for name, path in places.items():
        path.touch()
        monkeypatch.setenv(name, str(path))

    assert set(places.values()) - set(credential_paths()) == set()


@pytest.mark.parametrize(
    "assignment",
    [
        "PWD=/home/ada/project",
        "DB_HOST=localhost",
        "DB_HOST=ep-cool-darkness-a1b2c3d4e5f6g7h8.us-east-2.aws.example.com",
        "CDN=d1a2b3c4d5e6f7g8h9i0.cloudfront.net",
        "NODE_ENV=development",
        "MODEL=claude-sonnet-4-5-20250929",
        "GITHUB_SHA=3f786850e387550fdab836ed7e6dc881de23001b",
        "TENANT=123e4567-e89b-12d3-a456-426614174000",
        "GPG_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D",
        "CACHE_KEY=linux-3f786850e387550fdab836ed",
        "REDIS_KEY=user_sessions",
        "GIT_CONFIG_KEY_0=safe.directory",
        "GIT_ASKPASS=/usr/bin/ksshaskpass",
        "GIT_AUTHOR_EMAIL=ada@example.com",
        "MAX_TOKENS=100000",
        "TOKENIZERS_PARALLELISM=false",
        "USE_TOKEN=true",
        "PGPASSWORD=postgres",
        "SECRET_KEY=test-secret",
        "TOKEN_EXPIRY=86400s",
        "TOKEN_URL=https://login.example.com:8443/oauth/token",
        "PASSWORD_HASHER=argon2",
        "AUTH_MODE=client_credentials",
        "AZURE_CREDENTIAL=DefaultAzureCredential",
        "SSL_KEY=certs/server.key",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/google/account.json",
        "DATABASE_URL=postgres://postgres:postgres@localhost:5432/test",
        "DATABASE_URL=postgres://app:${DB_PASSWORD}@db/app",
        "REMOTE=ssh://git@example.com:22/team/app@v2",
        "CFLAGS=-O2 -DKEY_SIZE=2048",
    ],
)
def test_an_ordinary_variable_is_passed_on_and_holds_no_secret(monkeypatch, assignment):
    name, _, value = assignment.partition("=")
    monkeypatch.setenv(name, value)

    assert environment_without_keys()[name] == value
    assert list(secrets_in(name, value, under_any_name=True)) == []


@pytest.mark.parametrize(
    "value",
    [
        *("placeholder", "changeme", "not-needed", "lm-studio", "sk-no-key-required", "test-key"),
        *("your-api-key-here", "<your key>", "sk-xxxxxxxxxxxx", "********", "${OTHER_KEY}"),
        *("$(pass show openai)", "op://vault/item/field", "password", "EMPTY", "anything"),
    ],
)
def test_a_placeholder_is_not_masked(bench, monkeypatch, value):
    monkeypatch.setenv("OPENAI_API_KEY", value)
    text = f"OPENAI_API_KEY={value}"

    assert Secrets(Repository.around(bench.root)).mask(text) == text


@pytest.mark.parametrize("name", ["PIP_INDEX_URL", "https_proxy", "GIT_CONFIG_VALUE_0"])
def test_a_build_keeps_its_index_and_proxy_and_their_password_is_masked(bench, monkeypatch, name):
    repository, url = Repository.around(bench.root), f"https://ada:{KEY}@example.invalid/simple"
    monkeypatch.setenv(name, url)

    assert environment_without_keys()[name] == url
    assert Secrets(repository).mask(url) == url.replace(KEY, f"[secret {name}]")
