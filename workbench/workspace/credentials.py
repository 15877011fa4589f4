"""The well-known files and folders in which tools keep credentials."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from workbench.workspace.likely_secrets import secrets_in

CREDENTIALS = (
    # Logins and password stores
    *(".ssh", ".gnupg", ".netrc", ".authinfo", ".password-store", ".vault-token"),
    *(".local/share/keyrings", ".local/share/kwalletd", ".local/share/python_keyring"),
    *(".config/op", ".config/sops/age", ".config/Bitwarden CLI", "Library/Keychains"),
    # Code hosts
    *(".git-credentials", ".config/git/credentials", ".config/gh", ".config/hub"),
    *(".config/glab-cli", ".config/github-copilot"),
    # Clouds and containers
    *(".aws", ".azure", ".oci", ".kube", ".docker", ".ray", ".boto", ".s3cfg", ".databrickscfg"),
    *(".config/gcloud", ".config/doctl", ".config/hcloud", ".config/rclone", ".config/netlify"),
    *(".config/containers/auth.json", ".config/helm/registry", ".config/.wrangler/config"),
    *(".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".fly/config.yml"),
    *(".local/share/com.vercel.cli", ".config/stripe", ".sentryclirc", ".modal.toml"),
    # Databases
    *(".pgpass", ".pg_service.conf", ".my.cnf", ".mylogin.cnf", ".snowflake", ".dbt/profiles.yml"),
    # Package registries
    *(".npmrc", ".yarnrc.yml", ".pypirc", ".config/pypoetry/auth.toml"),
    *(".local/share/uv/credentials", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".m2/settings.xml", ".m2/settings-security.xml", ".gradle/gradle.properties"),
    *(".gem/credentials", ".local/share/gem/credentials", ".sbt/.credentials"),
    *(".composer/auth.json", ".config/composer/auth.json", ".kaggle", ".config/kaggle"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".huggingface/token"),
)
PROVIDER_CREDENTIALS = (
    *(".claude", ".claude.json", ".codex", ".gemini", ".aicore", ".litellm", ".config/litellm"),
    *(".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json"),
)
"""The logins of model providers and of coding agents."""

_MOVED_BY = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_CACHE_HOME": ".cache",
    "AICORE_HOME": ".aicore",
    "AZURE_CONFIG_DIR": ".azure",
    "CARGO_HOME": ".cargo",
    "CLAUDE_CONFIG_DIR": ".claude",
    "CLOUDSDK_CONFIG": ".config/gcloud",
    "CODEX_HOME": ".codex",
    "COMPOSER_HOME": ".composer",
    "DOCKER_CONFIG": ".docker",
    "GH_CONFIG_DIR": ".config/gh",
    "GLAB_CONFIG_DIR": ".config/glab-cli",
    "GNUPGHOME": ".gnupg",
    "GRADLE_USER_HOME": ".gradle",
    "HF_HOME": ".cache/huggingface",
    "KAGGLE_CONFIG_DIR": ".kaggle",
    "PASSWORD_STORE_DIR": ".password-store",
    "POETRY_CONFIG_DIR": ".config/pypoetry",
}
"""The variables that relocate a folder, each with its default path in the home folder."""
HIDE_VARIABLE = "WORKBENCH_HIDE"
"""The variable in which the user lists further files and folders to hide from commands."""
_NAMED_BY = (
    HIDE_VARIABLE,
    *("NETRC", "PGPASSFILE", "PGSERVICEFILE", "KUBECONFIG", "REGISTRY_AUTH_FILE", "RCLONE_CONFIG"),
    *("NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "HF_TOKEN_PATH", "SOPS_AGE_KEY_FILE"),
)
"""The variables that hold the path of a credential file, or a list of such paths."""
_PROVIDERS_NAMED_BY = (
    *("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "VERTEXAI_CREDENTIALS", "VERTEX_CREDENTIALS"),
    *("AZURE_FEDERATED_TOKEN_FILE", "AZURE_CERTIFICATE_PATH", "OCI_KEY_FILE", "AICORE_CONFIG"),
    *("ANTHROPIC_IDENTITY_TOKEN_FILE", "OPENAI_IDENTITY_TOKEN_FILE", "CHATGPT_AUTH_FILE"),
    *("CHATGPT_TOKEN_DIR", "GITHUB_COPILOT_TOKEN_DIR", "XAI_OAUTH_TOKEN_DIR"),
    "LITELLM_TOKEN_EXCHANGE_CACHE_DIR",
)


_PROVIDERS = (
    "AI21 AICORE AIML AIMLAPI ALEPH ALEPHALPHA AMAZON ANTHROPIC ANYSCALE ARK AWS AZURE BASETEN "
    "BEDROCK BIGMODEL BYTEZ CEREBRAS CHATGPT CLARIFAI CLAUDE CLOUDFLARE CO CODESTRAL CODEX COHERE "
    "COMETAPI COMPACTIFAI DASHSCOPE DATABRICKS DATAROBOT DEEPINFRA DEEPSEEK EDENAI FEATHERLESS "
    "FIREWORKS FIREWORKSAI FRIENDLI FRIENDLIAI GEMINI GIGACHAT GITHUB GOOGLE GRADIENT GROQ HEROKU "
    "HF HOSTED HUGGINGFACE HYPERBOLIC INCEPTION JINA LAMBDA LITELLM LLAMA LLAMAFILE LM MARITALK "
    "META MINIMAX MISTRAL MODELSCOPE MOONSHOT MORPH NEBIUS NLP NOVITA NSCALE NVIDIA OCI OLLAMA "
    "OPENAI OPENCODE OPENROUTER OR OVHCLOUD PALM PERPLEXITY PERPLEXITYAI PREDIBASE QWEN REPLICATE "
    "SAMBANOVA SCW SNOWFLAKE TENCENT TOGETHER TOGETHERAI V0 VERCEL VERTEX VERTEXAI VLLM "
    "VOLCENGINE VOYAGE WANDB WATSONX WX XAI XINFERENCE ZAI "
)
"""The first words of the variables from which litellm reads providers' keys."""


_NPM_SETTING = re.compile(
    r"""\s* ( (@[\w.-]+:)?registry | (https-)?proxy | noproxy | cafile | strict-ssl
        | ignore-scripts | min(imum)?-release-age | legacy-peer-deps | save-(exact|prefix)
        | omit-lockfile-registry-resolved | node-linker | shamefully-hoist
    ) \s* = ([^@?;#]*)""",
    re.VERBOSE,
)
"""An `.npmrc` line that says where and how to install, and has no login, query or comment."""


def without_secrets(file: Path) -> str:
    """Return the part of a credential file that a command may see, which is usually nothing."""
    if file.name == "settings.xml":  # Maven does not start unless its settings are valid
        return "<settings/>\n"
    if "npmrc" not in file.name or not os.access(file, os.R_OK):
        return ""
    return "".join(
        f"{line}\n"
        for line in file.read_text(errors="replace").splitlines()
        if _NPM_SETTING.fullmatch(line)
        and not any(secrets_in("", line.partition("=")[2], under_any_name=True))
    )


def is_provider_variable(name: str) -> bool:
    """Return whether a variable could hold the key of a model provider that litellm knows."""
    return name.upper().partition("_")[0] in _PROVIDERS.split()


def credential_locations(*, for_hosted_agent: bool = False) -> list[Path]:
    """Return every path at which a tool may keep credentials, whether or not it exists.

    A hosted agent keeps the user's provider keys, and so also the provider files that the
    environment points it to.
    """
    paths = [*_under(Path.home()), *_moved(CREDENTIALS), *_named(_NAMED_BY)]
    if not for_hosted_agent:
        paths += [*_moved(PROVIDER_CREDENTIALS), *_named(_PROVIDERS_NAMED_BY)]
    return paths


def credential_paths(*, for_hosted_agent: bool = False) -> list[Path]:
    """Return the credential files and folders that exist, with their links resolved."""
    home, paths = Path.home(), credential_locations(for_hosted_agent=for_hosted_agent)
    # Unlike the methods of `Path`, `access` does not raise for a path that cannot be reached.
    present = (path for path in paths if os.access(path, os.F_OK))
    found = (path.resolve() for path in present if path.is_file() or path.is_dir())
    return [path for path in dict.fromkeys(found) if not home.resolve().is_relative_to(path)]


@cache
def _under(home: Path) -> tuple[Path, ...]:
    return tuple(home / name for name in (*CREDENTIALS, *PROVIDER_CREDENTIALS))


def _moved(names: Iterable[str]) -> Iterator[Path]:
    for variable, usual in _MOVED_BY.items():
        if folder := os.environ.get(variable):
            inside = (Path(name) for name in names if f"{name}/".startswith(f"{usual}/"))
            yield from (Path(folder, name.relative_to(usual)) for name in inside)


def _named(variables: Iterable[str]) -> Iterator[Path]:
    for variable in variables:
        yield from map(Path, filter(None, os.environ.get(variable, "").split(os.pathsep)))
