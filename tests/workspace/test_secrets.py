"""Planted secrets reach no model and no log, and a mask reaches no file."""

import json
import random
import string
from pathlib import Path

import pytest

from tests.support.bench import Bench, needs_sandbox, statuses
from tests.support.model import call, edit, finish, plan, run, task, write
from tests.support.runbooks import ONE_TASK, failure, run_book
from workbench.workspace.credentials import credential_paths
from workbench.workspace.files import replacing
from workbench.workspace.repository import Repository
from workbench.workspace.secrets import Secrets

pytestmark = pytest.mark.thorough

KEY = "Zq9f8e7d6c5b4a39281706"
MASK = "[secret DB_PASSWORD]"
PEM = "-----BEGIN PRIVATE KEY-----\n§\n§\n-----END PRIVATE KEY-----"
ACCOUNT = json.dumps({"type": "service_account", "private_key": PEM}, ensure_ascii=False)

# Each § becomes a different random secret.
VARIABLES = {
    **dict.fromkeys(("ANTHROPIC_API_KEY", "WATSONX_APIKEY", "AIMLAPI_KEY", "OCI_KEY"), "§"),
    **dict.fromkeys(("SNOWFLAKE_JWT", "AWS_BEARER_TOKEN_BEDROCK", "GROQ_API_KEY_2"), "§"),
    **dict.fromkeys(("PGPASSWORD", "MYSQL_PWD", "SSHPASS", "GPG_PASSPHRASE", "VAULT_TOKEN"), "§"),
    **dict.fromkeys(("SECRET_KEY_BASE", "AZURE_DEVOPS_EXT_PAT", "npm_config__authToken"), "§"),
    "VERTEXAI_CREDENTIALS": ACCOUNT,
    "DEPLOY": "ghp_§",
    "DATABASE_URL": "postgres://app:§@db.example.invalid/app",
    "REDIS_URL": "redis://:§/§@cache.example.invalid:6379/0",
    "PIP_INDEX_URL": "https://ada:§@example.invalid/simple",
    "SENTRY_DSN": "https://§@example.invalid/42",
    "SLACK_WEBHOOK_URL": "https://example.invalid/services/T01/B02/§",
    "STORAGE": "AccountName=app;AccountKey=§==;EndpointSuffix=example.invalid",
    "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer §",
    "DOCKER_AUTH_CONFIG": '{"auths": {"example.invalid": {"auth": "§"}}}',
}
DOTENV_FILES = {
    ".env": "\n".join(
        [
            "PLAIN_SECRET=§",
            "export EXPORTED_TOKEN=§ # a comment",
            "COLON_PASSWORD: §",
            'ESCAPED_PASSWORD="§\\"§"',
            "SPACED_PASSWORD = '§ §'",
            "BACKTICK_SECRET=`§\n§`",
            f'PRIVATE_KEY="{PEM}"',
            f"ONE_LINE_PRIVATE_KEY={json.dumps(PEM, ensure_ascii=False)}",
            f"ACCOUNT='{ACCOUNT}'",
            "STRIPE=§",
            "# OLD_API_KEY=§",
            "JDBC=jdbc:mysql://example.invalid/app?user=app&password=§",
            "RPC_URL=https://example.invalid/v2/§",
            'UNCLOSED_TOKEN="§',
        ]
    ),
    "prod.env": "\ufeffFIRST_TOKEN=§\r\nSECOND_TOKEN=§\r\n",
    "api/.env.local": "NESTED_TOKEN=§",
    "private/db.env": "IN_IGNORED_FOLDER_TOKEN=§",
    ".envrc": "use nix\nexport DIRENV_TOKEN=§\n",
    ".dev.vars": "WORKER_TOKEN=§",
    ".npmrc": "//example.invalid/:_authToken=§",
}
HOME_FILES = (
    *(".pgpass", ".my.cnf", ".cargo/credentials", ".m2/settings.xml", ".vault-token"),
    *(".gradle/gradle.properties", ".config/litellm/chatgpt/auth.json", ".oci/key.pem"),
    *("config/gh/hosts.yml", "data/opencode/auth.json", "hf/stored_tokens", "account.json"),
)
MOVED = {
    "XDG_CONFIG_HOME": "config",
    "XDG_DATA_HOME": "data",
    "HF_HOME": "hf",
    "GOOGLE_APPLICATION_CREDENTIALS": "account.json",
}


class Planter:
    def __init__(self):
        self.planted, self._random = {}, random.Random(1)

    def fill(self, place, template):
        while "§" in template:
            secret = "".join(self._random.choices(string.ascii_letters + string.digits, k=32))
            self.planted[secret] = place
            template = template.replace("§", secret, 1)
        return template

    def leaks(self, text):
        return [place for s, place in self.planted.items() if s[:8] in text or s[-8:] in text]


def results(bench, model, *turns):
    """Return what a coder that holds the whole repository gets for its calls, in order."""
    model.script = {"planner": [plan(task("a", "./"))], "coder:a": [*turns, finish()]}
    assert statuses(bench.run()) == {"a": "landed"}
    return [event["data"]["result"] for event in bench.events("tool.finished", agent="coder:a")]


def secrets_with(bench, dotenv):
    bench.write({".env": dotenv})
    return Secrets(Repository.around(bench.root))


@pytest.mark.smoke
@needs_sandbox
def test_no_planted_secret_reaches_the_model_or_the_log(model, monkeypatch, visible_home):
    planter, bench = Planter(), Bench(visible_home / "project", model)
    listing = "\n".join([*DOTENV_FILES, "wide.env", "private/"])
    bench.commit({".gitignore": listing, ".worktreeinclude": listing})
    bench.write({name: planter.fill(name, text) for name, text in DOTENV_FILES.items()})
    bench.write({"wide.env": planter.fill("wide.env", "UTF16_TOKEN=§\r\n").encode("utf-16")})
    variables = {name: planter.fill(name, value) for name, value in VARIABLES.items()}
    for name, value in (variables | {n: str(visible_home / p) for n, p in MOVED.items()}).items():
        monkeypatch.setenv(name, value)
    (visible_home / "notes").write_text("\n".join([*variables.values(), "The end of the notes."]))
    for name in HOME_FILES:
        (visible_home / name).parent.mkdir(parents=True, exist_ok=True)
        (visible_home / name).write_text(planter.fill(name, "§"))

    files = [*DOTENV_FILES, "wide.env"]
    environment, notes, hidden, printed, *read = results(
        bench,
        model,
        run("env"),
        run("cat ~/notes"),
        run(f"cd; cat {' '.join(HOME_FILES)}"),
        run(f"cat {' '.join(files)} | tr -d '\\0'; cat wide.env"),
        *(call("read_file", path=name) for name in files),
    )

    assert [name for name in variables if f"{name}=" in environment] == ["PIP_INDEX_URL"]
    assert "The end of the notes." in notes and "<settings/>" in hidden
    assert printed.count("[secret UTF16_TOKEN]") == 2
    assert all("[secret " in text for text in read[: len(files)])
    assert len(planter.planted) == 67
    assert planter.leaks(json.dumps([bench.events(), model.saw("coder:a")])) == []


def test_text_is_masked_before_it_is_cut(bench, model, monkeypatch):
    planter = Planter()
    monkeypatch.setenv("LONG_TOKEN", long := planter.fill("long", "§" * 800))
    bench.commit({"keys.py": f"def key(value='{long}'):\n    return value\n"})
    said = results(
        bench,
        model,
        call("read_file", path="keys.py"),
        call("search", pattern="def key"),
        call("outline", path="keys.py"),
        call("find_symbol", name="key"),
        edit("keys.py", "def key():\n    return  value", "pass"),
        run("cat keys.py"),
    )

    assert all("def key(value='[secret LONG_TOKEN]'):" in text for text in said[:6])
    assert planter.leaks(json.dumps(bench.events())) == []


def test_a_flood_that_is_cut_inside_a_secret_leaks_none_of_it(bench, model, monkeypatch):
    planter = Planter()
    monkeypatch.setenv("LONG_TOKEN", long := planter.fill("long", "§" * 50))
    bench.commit({"key.txt": long})
    flood, *_ = results(bench, model, run('yes "$(cat key.txt)" | head -n 200'))

    assert "[…]" in flood and planter.leaks(flood) == []


@pytest.mark.parametrize("ignored", [True, False])
def test_a_dotenv_file_counts_whether_or_not_git_ignores_it(bench, ignored):
    bench.commit({".gitignore": "*.env\n" if ignored else ""})
    bench.write({"deploy/prod.env": f"DB_PASSWORD={KEY}"})
    assert Secrets(Repository.around(bench.root)).names_in(KEY) == ["DB_PASSWORD"]


def test_only_the_uncommitted_values_of_a_tracked_dotenv_file_are_secret(bench):
    bench.commit({"app.env": f"SHARED_SECRET={KEY[::-1]}\n"})
    bench.write({"app.env": f"SHARED_SECRET={KEY[::-1]}\nDB_PASSWORD={KEY}\n"})
    assert Secrets(Repository.around(bench.root)).names_in(KEY + KEY[::-1]) == ["DB_PASSWORD"]


def test_a_dummy_key_that_is_in_the_code_is_not_masked(bench, monkeypatch):
    bench.commit({"client.py": "KEY = 'token-abc123'\n"})
    monkeypatch.setenv("OPENAI_API_KEY", "token-abc123")
    assert Secrets(Repository.around(bench.root)).names_in("token-abc123") == []


def test_a_password_that_is_a_word_is_masked_only_where_it_is_assigned(bench):
    secrets = secrets_with(bench, "DB_PASSWORD=swordfish\n")
    masked = secrets.mask("DB_PASSWORD=swordfish db://a:swordfish@b A swordfish swims.")
    assert masked == f"DB_PASSWORD={MASK} db://a:{MASK}@b A swordfish swims."


@pytest.mark.parametrize("spelling", ['a"b c\\d/9', 'a\\"b c\\\\d/9', "a%22b%20c%5Cd%2F9"])
def test_a_value_is_masked_as_it_is_read_written_and_quoted(bench, spelling):
    assert secrets_with(bench, 'DB_PASSWORD="a\\"b c\\\\d/9"').mask(spelling) == MASK


def test_a_word_before_an_ellipsis_is_not_taken_for_the_start_of_a_secret(bench):
    text = "Enter your password…"
    assert secrets_with(bench, "DB_PASSWORD=password-7f3a9").mask(text) == text


@pytest.mark.parametrize(
    "attempt",
    [
        write("db.ini", f"password = {MASK}\n"),
        edit("words.py", "text.upper()", f"text.upper()  # {MASK}"),
        run(f"echo 'password = {MASK}' > db.ini; echo fine > other.txt"),
        run(f"printf '{MASK}' | iconv -t utf-16 > db.ini"),
        run(f"ln -s '{MASK}' db.ini"),
    ],
    ids=["write_file", "edit_file", "command", "UTF-16", "link"],
)
def test_a_change_that_writes_a_mask_is_refused(bench, model, attempt):
    bench.write({".env": f"DB_PASSWORD={KEY}\n"})
    refusal, status, *_ = results(bench, model, attempt, run("git status --short | wc -l"))

    assert f"{MASK} only stands in for a secret value" in refusal
    assert status.split()[0] == "0"
    assert bench.git("diff", "main", bench.json("show", "last")["head"]) == ""
    bench.verify()


def test_a_runbook_command_that_writes_a_mask_fails_its_stage(bench):
    bench.write({".env": f"DB_PASSWORD={KEY}\n"})
    stages = f"task_stages:\n  write:\n    run: echo '{MASK}' > out.txt"
    run_book(bench, ONE_TASK, stages, status=1)

    assert "only stands in" in failure(bench, "a") and bench.landed("out.txt") is None


def test_a_file_that_already_has_a_mask_can_be_changed_and_moved(bench, model):
    bench.commit({"guide.md": f"Agents see {MASK}.\n"})
    bench.write({".env": f"DB_PASSWORD={KEY}\n"})
    rewrite = write("guide.md", f"# Guide\nAgents see {MASK}, not [secret santa].\n")
    results(bench, model, rewrite, run("mv guide.md manual.md"))

    assert bench.landed("manual.md") == f"# Guide\nAgents see {MASK}, not [secret santa].\n"


def test_read_file_refuses_credentials_inside_a_borrowed_environment(bench, model, monkeypatch):
    bench.commit({".gitignore": ".venv\n"})
    bench.write({".venv/netrc": KEY, ".venv/library.py": "VERSION = 1\n"})
    monkeypatch.setenv("NETRC", str(bench.root / ".venv/netrc"))
    reads = [call("read_file", path=f".venv/{name}") for name in ("netrc", "library.py")]
    refusal, library, *_ = results(bench, model, *reads)

    assert "credentials" in refusal and "VERSION" in library


@needs_sandbox
def test_commands_cannot_read_what_the_user_hides(bench, model, monkeypatch, visible_home):
    for name in ("private/note.txt", "diary.txt", "public.txt"):
        (visible_home / name).parent.mkdir(exist_ok=True)
        (visible_home / name).write_text(f"Text of {name}\n")
    monkeypatch.setenv("WORKBENCH_HIDE", f"{visible_home}/private:{visible_home}/diary.txt")
    shown, *_ = results(bench, model, run(f"cd {visible_home}; cat private/* *.txt"))

    assert "Text of public.txt" in shown and shown.count("Text of") == 1


@needs_sandbox
@pytest.mark.parametrize("network", [False, True])
def test_a_background_process_cannot_read_credentials_that_are_saved_later(
    bench, model, visible_home, bubblewrap, network
):
    replaced = (".git-credentials", ".config/git/credentials", "dotfiles/netrc")
    created = (".pgpass", ".aws/credentials", ".config/gh/hosts.yml")

    def save(*names, text):
        for path in (visible_home / name for name in names):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:  # as git and most other tools do
                file.write(f"{text} {path.name}\n".encode())

    def log_in():
        save(*replaced, *created, text="Secret")
        save("notes/later", text="Public")
        return True

    save(*replaced, text="Secret")
    save(".profile", ".config/git/config", "dotfiles/vimrc", "notes/earlier", text="Public")
    (visible_home / ".netrc").symlink_to("dotfiles/netrc")
    (visible_home / ".vimrc").symlink_to("dotfiles/vimrc")
    (visible_home / ".broken").symlink_to("nowhere")
    names = " ".join((*replaced, *created, ".netrc .vimrc .profile .config/git/config notes/*"))
    reader = (
        "cd; touch $TMPDIR/started; until test -e notes/later; do sleep 0.05; done; "
        f"(touch .config/mine; cat {names}) > $TMPDIR/seen 2>&1; touch $TMPDIR/ended"
    )
    seen = results(
        bench,
        model,
        run(reader, background=True, network=network),
        run("until test -e $TMPDIR/started; do sleep 0.05; done"),
        run("until test -e $TMPDIR/ended; do sleep 0.05; done; cat $TMPDIR/seen").after(log_in),
    )[2]

    assert "Secret" not in seen
    assert seen.count("Public") == 5 and "Read-only file system" in seen


def test_a_hosted_agent_keeps_the_provider_files_that_variables_name(tmp_path, monkeypatch):
    for name in ("GOOGLE_APPLICATION_CREDENTIALS", "PGPASSFILE"):
        (tmp_path / name).touch()
        monkeypatch.setenv(name, str(tmp_path / name))
    hidden = {path.name for path in credential_paths(for_hosted_agent=True)}

    assert "PGPASSFILE" in hidden and "GOOGLE_APPLICATION_CREDENTIALS" not in hidden


def test_a_variable_cannot_hide_the_home_folder_or_a_device(monkeypatch, visible_home):
    monkeypatch.setenv("DOCKER_CONFIG", str(visible_home))
    monkeypatch.setenv("KUBECONFIG", "/dev/null")
    assert not {visible_home, Path("/dev/null")} & set(credential_paths())
