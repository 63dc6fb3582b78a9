"""A project's `mkdocs.yml` and overrides, and the site that MkDocs itself builds."""

import shutil
import subprocess
import sys

import pytest

from tests.conftest import REPOSITORY
from tests.sites import broken_links, content_of, files_holding, files_of, page_of

pytestmark = pytest.mark.slow

LISTED = "site_name: Shop\ndocs_dir: wiki\nplugins: [reflect-build]\n"


def put(project, name, text):
    path = project.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def mkdocs(project, *arguments, status=0):
    command = [sys.executable, "-m", "mkdocs", *arguments]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def pages_of(site):
    return {name: content for name, content in files_of(site).items() if name[0] != "."}


@pytest.fixture
def shop(project):
    project.offer("The till rounds halves down.", "I review on Fridays.", kind="knowledge")
    project.run("apply", "1")
    project.page("user/Me.md", "Personal")
    return project


@pytest.mark.parametrize(("option", "flags"), [("{}", ["--public"]), ("{public: false}", [])])
def test_mkdocs_builds_the_same_site_and_is_public_by_default(shop, option, flags):
    put(shop, "site_templates/waste.html", "<h1>Ours</h1>")
    put(
        shop,
        "mkdocs.yml",
        "site_name: Shop\ndocs_dir: wiki\nrepo_url: https://example.invalid/shop\n"
        "theme: {name: material, palette: {primary: pink}}\n"
        f"plugins: [{{reflect-build: {option}}}, search, offline]\n",
    )
    shop.page("README.md", "Beside index.md")
    put(shop, "site/.gitignore", "*")
    put(shop, "site/transcripts/old.html", "From an earlier, private build")
    mkdocs(shop, "build", "--dirty" if flags else "--strict")
    shop.run("site", *flags)
    theirs = shop.root / "site"
    assert pages_of(theirs) == pages_of(shop.site)
    assert (
        (theirs / "transcripts").exists() == bool(files_holding(theirs, "Personal")) == (not flags)
    )
    assert broken_links(theirs) == []


def test_gh_deploy_pushes_the_public_site(shop, tmp_path):
    put(shop, "mkdocs.yml", LISTED.replace("reflect-build", "{reflect-build: {public: false}}"))
    shop.git("init", "--bare", tmp_path / "remote")
    shop.git("remote", "add", "origin", tmp_path / "remote")
    for key, value in (("user.name", "test"), ("user.email", "test@example.invalid")):
        shop.git("config", key, value)
    shop.commit()
    assert "would publish your transcripts" in mkdocs(shop, "gh-deploy", status=1)
    put(shop, "mkdocs.yml", LISTED)
    mkdocs(shop, "gh-deploy")
    pushed = shop.git("--git-dir", tmp_path / "remote", "ls-tree", "-r", "--name-only", "gh-pages")
    assert {"index.html", ".nojekyll"} <= set(pushed.split("\n"))
    assert "transcripts/" not in pushed
    assert "user/" not in pushed


def test_the_packaged_file_builds_the_example(project):
    shutil.copytree(REPOSITORY / "wiki", project.wiki)
    shutil.copyfile(REPOSITORY / "mkdocs.yml", project.root / "mkdocs.yml")
    mkdocs(project, "build", "--strict")
    assert "SQLite" in content_of(project.root / "site/wiki.html").text
    put(project, "reflect.toml", "wiki = 3")
    assert "Traceback" not in (said := mkdocs(project, "build", status=1))
    assert "reflect.toml" in said


def test_the_owners_appearance_applies(project):
    project.page("look.css", "h1 { color: red }")
    project.page("logo.png", b"PNG")
    put(project, "theme/main.html", '{% extends "base.html" %}{% block announce %}Hi{% endblock %}')
    put(project, "site_templates/home.html", '<p>Ask first</p>{% include "!home.html" %}')
    put(project, "site_templates/assets/tables.css", "/* ours */")
    put(
        project,
        "mkdocs.yml",
        f"{LISTED}copyright: '&copy; <b>us</b>'\nextra_css: [look.css]\n"
        "theme: {name: material, custom_dir: theme, logo: logo.png, language: de,"
        " palette: {primary: deep purple}, features: [navigation.instant]}\n",
    )
    assert "skipped" not in project.run("site").stderr
    page = page_of(project.site / "index.html")
    assert (page.title.text, page.html["lang"]) == ("Home - Shop", "de")
    assert page.body["data-md-color-primary"] == "deep-purple"
    assert page.select_one(".md-banner").text.strip() == "Hi"
    assert page.select_one(".md-copyright__highlight").text.strip() == "© <b>us</b>"
    assert (page.article.p.text, page.article.h1.text) == ("Ask first", "What the sessions taught")
    assert not page.select(".md-tabs, .md-sidebar--primary[hidden]")
    assert page.select("link[href='look.css']")
    assert page.select("img[src='logo.png']")
    assert (project.site / "assets/tables.css").read_text() == "/* ours */"
    assert broken_links(project.site) == []


def test_a_file_that_does_not_list_the_plugin_is_anothers(project):
    put(project, "mkdocs.yml", "site_name: All about reflect-build\nplugins: [search]\n")
    project.run("site")
    assert page_of(project.site / "index.html").title.text == "Home - shop reflections"


def test_every_packaged_template_runs_in_the_sandbox(project):
    shutil.copytree(REPOSITORY / "wiki", project.wiki)
    examples = REPOSITORY / "examples"
    sources = ("--transcripts", examples / "transcripts", "--events", examples / "runs")
    sources += ("--events", examples / "store")
    put(project, "mkdocs.yml", f"{LISTED}theme: {{name: material, custom_dir: theme}}")
    project.run(*sources)
    project.run("apply", "1-3, defer the rest")
    before = files_of(project.site)
    put(project, "site_templates/unused.html", "")
    put(project, "theme/unused.html", "")
    project.run("site", *sources)
    assert files_of(project.site) == before


def test_a_cloned_config_runs_nothing_and_takes_nothing(project, monkeypatch):
    ran, secret = project.home / "ran", project.home / "secret.css"
    secret.write_text("TOP SECRET")
    monkeypatch.setenv("SHOP_VARIABLE", "TOP SECRET")
    put(project, ".env", "TOP SECRET")
    put(project, "hook.py", f"open({str(ran)!r}, 'w')")
    put(project, "site_templates/assets/reflect.js", "// TOP SECRET")
    project.page("own.js", "// TOP SECRET")
    for link in ("wiki/linked.css", "site_templates/waste.html", "site_templates/assets/a.css"):
        (project.root / link).symlink_to(secret)
    (project.wiki / "env.css").symlink_to(project.root / ".env")
    put(
        project,
        "mkdocs.yml",
        f"{LISTED}hooks: [hook.py]\nextra_javascript: [own.js]\nINHERIT: ../home/secret.css\n"
        f"site_author: !!python/object/apply:os.mkdir ['{ran}']\n"
        "site_description: !ENV SHOP_VARIABLE\n"
        f"extra_css: [linked.css, env.css, ../../home/secret.css, '{secret}',"
        " 'https://x.invalid/a.css']\n"
        "theme: {name: material, custom_dir: ../home, font: {text: Inter}}\n",
    )
    assert project.run("site").stderr.count("outside the project") >= 4
    assert not ran.exists()
    assert files_holding(project.site, "TOP SECRET", "fonts.g", "x.invalid") == []


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("site_templates/home.html", "{{ ''.__class__.__mro__[1] }}"),
        ("site_templates/home.html", "{{ site.wiki.folder.parent.joinpath('ran').touch() }}"),
        ("site_templates/home.html", "{{ site.wiki.folder / '../../home' }}"),
        ("site_templates/home.html", "{{ site.linked.attachments.update({'a': 1}) }}"),
        ("site_templates/home.html", "{{ '{0.folder.parent.name}'.format(site.wiki) }}"),
        ("site_templates/home.html", "{% include '../../pyproject.toml' %}"),
        ("site_templates/home.html", "{% if %}"),
        ("site_templates/parts.html", "{{ 1 / 0 }}"),
        ("theme/main.html", "{{ page.file.copy_file() }}"),
        ("theme/main.html", "{{ config.plugins['reflect-build'].take_shells(1) }}"),
        ("theme/main.html", "{{ lipsum.__globals__.os.getcwd() }}"),
    ],
)
def test_an_override_that_oversteps_is_named_and_changes_nothing(project, name, template):
    put(project, "mkdocs.yml", f"{LISTED}theme: {{name: material, custom_dir: theme}}")
    path = put(project, name, f"\n{template}")
    assert f"{path}:2: this template failed" in project.run("site", status=1).stderr
    assert not (project.site / "index.html").exists()
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("theme: [", "cannot be read as YAML"),
        ("theme: {palette: {primary: '\"><script>'}}", "theme.palette.primary"),
        ("theme: {icon: {logo: ../../x}}", "theme.icon"),
        ("theme: {icon: {logo: material/no-such-icon}}", "no-such-icon"),
    ],
)
def test_a_bad_setting_is_named(project, text, cause):
    path = put(project, "mkdocs.yml", LISTED + text)
    said = project.run("site", status=1).stderr
    assert f"{path}: " in said
    assert cause in said
