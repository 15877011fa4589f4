"""Themes and keys, which are files that reload while the app is open."""

import pytest
from textual.color import Color

from tests.support.screen import SHORTCUTS, SMALL
from workbench.errors import WorkbenchError
from workbench.ui import themes
from workbench.ui.keys import Keymap


def contrast(first, second):
    """As WCAG 2 defines it."""

    def luminance(colour):
        channels = Color.parse(colour).normalized
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    dark, light = sorted(map(luminance, (first, second)))
    return (light + 0.05) / (dark + 0.05)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


@pytest.fixture
def keys_file():
    return themes.own_folder().parent / "keys.toml"


@pytest.mark.parametrize("name", ["dark", "light", "high-contrast", "colour-blind"])
def test_every_shipped_colour_can_be_read(name):
    palette = themes.load(name)
    for role in ("text", "muted", "accent", "keyword", "good", "warning", "bad"):
        for ground in (palette.background, palette.surface):
            assert contrast(getattr(palette, role), ground) >= 4.5, role


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('acent = "#ffffff"', "Did you mean 'accent'"),
        ('accent = "blue"', "'accent' is not a colour"),
        ("dark = 1", "must be true or false"),
        ("accent = ", "cannot be read as TOML"),
        ("dark = true\nbad =\xa0'#ff0000'", "line 2.*no-break or wide space"),
        ("dark = true\nbad =\u200b'#ff0000'", r"line 2.*bad =\\u200b'#ff0000'"),
    ],
)
def test_a_bad_theme_names_its_file_and_fault(text, fault):
    write(themes.own_folder() / "mine.toml", text)
    with pytest.raises(WorkbenchError, match=f"mine.toml.*{fault}"):
        themes.load("mine")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('dorp = "D"', "Did you mean 'drop'"),
        ('drop = "ctlr+d"', "there is no key 'ctlr\\+d'"),
        ("drop = true", "there is no key 'True'"),
        ('```toml\ndrop = "D"\n```', "Markdown fence"),
        ("drop = \u201cD\u201d", "Curly quotes"),
    ],
)
def test_a_bad_key_is_named(keys_file, text, fault):
    write(keys_file, text)
    with pytest.raises(WorkbenchError, match=fault):
        Keymap.load(SHORTCUTS)


def test_a_rebound_key_hides_what_it_meant_before(keys_file):
    write(keys_file, 'drop = ["x", "ctrl+x"]')
    keymap = Keymap.load(SHORTCUTS)
    assert keymap.meanings("x") == keymap.meanings("ctrl+x") == [SHORTCUTS["drop"]]
    assert (keymap.meanings("d"), keymap.shown("interrupt")) == ([], "")


def test_a_theme_is_previewed_remembered_reloaded_and_falls_back(screens):
    write(mine := themes.own_folder() / "mine.toml", 'dark = false\nbackground = "#fff0f0"')
    screen = screens.home()

    def wears(colour):
        return screen.until(lambda: screen.app.screen_stack[1].styles.background.hex == colour)

    screen.choose("theme").sees("mine").press("end")
    wears("#FFF0F0").press("escape")
    wears(themes.fallback().background.upper()).choose("theme").click("mine")
    screen.until(lambda: themes.chosen() == "mine")
    write(mine, 'background = "#001122"')
    wears("#001122")
    write(mine, 'background = "[red]"')
    wears(themes.fallback().background.upper()).sees("colour.")


def test_keys_reload_while_the_app_is_open(screens, keys_file):
    screen = screens.home().press("escape").sees("? keys")
    write(keys_file, 'help = "f1"')
    screen.sees("f1 keys").press("f1").sees("Show the Chat view").press("escape")
    write(keys_file, "help = ")
    screen.sees("? keys", "TOML:")  # one word, since the path decides where the lines break


def test_no_color_leaves_only_greys(screens, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    screen = screens.home(size=SMALL)
    strips = screen.app.screen._compositor.render_strips()
    strips += screen.choose("help").sees("Anywhere").app.screen._compositor.render_strips()
    styles = {segment.style for strip in strips for segment in strip if segment.style}
    colours = {c.get_truecolor() for s in styles for c in (s.color, s.bgcolor) if c}
    assert len(colours) > 2
    assert all(red == green == blue for red, green, blue in colours)


def test_copying_falls_back_to_the_system_s_clipboard(screens, tmp_path, monkeypatch):
    write(program := tmp_path / "bin/pbcopy", f"#!/bin/sh\ncat > '{tmp_path}/clipboard'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    screen = screens.home().choose("help").sees("Anywhere").press("C").sees("Copied: Anywhere")
    copied = tmp_path / "clipboard"
    screen.until(lambda: copied.exists() and copied.read_text() == "Anywhere")
