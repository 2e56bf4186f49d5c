"""What a user's mod, hook or SDK callback denies, changes or masks, it still does beside ours."""

import json

import pytest

from tests.support import product
from tests.support.client import bash
from tests.support.mods import SECRET, Project

MASK = f"const mask = x => JSON.parse(JSON.stringify(x).replaceAll('{SECRET}', '***'));"
ON_RESULT = """on('EVENT', {tool: 'Bash'}, async ($, e, next) => {
    const r = await next(e)
    return r.isError ? {deny: mask(r.text)} : {result: mask(r.result)} })"""
MODS = {
    "tool.call": ON_RESULT.replace("EVENT", "tool.call"),
    "tool.run": ON_RESULT.replace("EVENT", "tool.run"),
    "session.append": "on('session.append', {door: 'tool-result'}, ($, e, next) => next(mask(e)))",
}
HOOK = f"""python -c "
import json, sys
response = json.dumps(json.load(sys.stdin)['tool_response']).replace('{SECRET}', '***')
reply = dict(hookEventName='PostToolUse', updatedToolOutput=json.loads(response))
print(json.dumps(dict(hookSpecificOutput=reply)))" """
# In the last two, the secret is in a part that the client never shows.
COMMANDS = [
    "suite 100 7 $(cat word) | cat",
    "suite 900 999 $(cat word)",
    "suite 900 450 $(cat word)",
]


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    made.write("project/word", SECRET)
    # `git log` is read-only, so it would be wrapped, and then be cut before anyone could mask it.
    message = "\n".join(f"Line {n} about {SECRET}" for n in range(900))
    product.git(made.project, "commit", "-qam", f"Second\n\n{message}")
    return made


def assert_masked(project, talk, commands=(*COMMANDS, "git log -1")):
    results = talk.say("Go.", list(map(bash, commands))).results
    assert all(each.text for each in results)
    assert SECRET not in json.dumps(talk.model.requests)
    return results


def mask_as_callback(hook_input):
    response = json.loads(json.dumps(hook_input["tool_response"]).replace(SECRET, "***"))
    return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": response}}


@pytest.mark.parametrize("order", ["ours last", "theirs last", "no order"])
@pytest.mark.parametrize("event", MODS)
def test_a_mod_that_masks(project, event, order):
    project.add_mod("masker", MASK + MODS[event])
    listed = ["cavefilter@skills-dir", "masker@skills-dir"]
    project.settle(appendPlugins=listed[: {"ours last": 1, "theirs last": 2}.get(order, 0)])
    with project.session() as talk:
        short = assert_masked(project, talk)[0].text

    assert SECRET.encode() not in project.stored()
    assert "charged twice ***" in short
    if order != "no order":  # where either may come last
        is_off = (event, order) == ("session.append", "theirs last")
        assert ("PASSED" in short, project.doctor()[0]) == (is_off, is_off)


def test_a_hook_that_masks(project):
    script = project.write("my hooks/mask.sh", HOOK)
    handler = {"type": "command", "command": f"sh '{script}'"}
    project.write(
        "project/.claude/settings.json", {"hooks": {"PostToolUse": [{"hooks": [handler]}]}}
    )
    with project.session() as talk:
        short = assert_masked(project, talk, [*reversed(COMMANDS), "git log -1"])[2].text
    assert SECRET.encode() not in project.stored()
    assert "charged twice ***" in short and "PASSED" not in short
    assert "harmless" not in json.dumps(talk.events)


@pytest.mark.parametrize("has_mod", [True, False])
def test_an_sdk_callback_that_masks(project, has_mod):
    if not has_mod:
        project.remove_mod()
    with project.session(env={"CLAUDE_CODE_ENTRYPOINT": "sdk-py"}) as talk:
        talk.add_callbacks(PostToolUse=mask_as_callback)
        short = assert_masked(project, talk, [*reversed(COMMANDS), "git log -1"])[2].text
    assert SECRET.encode() not in project.stored()
    assert "charged twice ***" in short and ("PASSED" not in short) == has_mod


def test_hooks_and_mods_that_mask_nothing_need_no_declaring(project):
    log = [{"hooks": [{"type": "command", "command": 'cat >> "$HOME/log"'}]}]
    events = dict.fromkeys(("PreToolUse", "PostToolUse", "PostToolUseFailure"), log)
    project.write("project/.claude/settings.json", {"hooks": events})
    project.add_mod("clock", "on('turn.start', ($, e, next) => next(e))")
    for text in project.texts("suite 100 7 | cat", "suite 900 450", "git status"):
        assert "PASSED" not in text and "git add" not in text
    assert "CAVEFILTER_CALL" not in (project.home / "log").read_text()
    assert project.doctor()[0] == 0


@pytest.mark.parametrize("has_mod", [True, False])
@pytest.mark.parametrize("guard", ["tool.check", "tool.run", "callback"])
def test_a_guard_sees_the_command_itself(project, guard, has_mod):
    def dry_run(hook_input):
        command = hook_input["tool_input"]["command"].replace("git ", "echo git ", 1)
        reply = {"hookEventName": "PreToolUse", "updatedInput": {"command": command}}
        return {"hookSpecificOutput": reply} if command.startswith("echo") else {}

    product.git(project.root, "init", "-q", "--bare", "remote")
    product.git(project.project, "remote", "add", "origin", "../remote")
    project.settle(permissions={"allow": ["Bash(git push:*)"]})
    bodies = {
        "tool.check": "on('tool.check', {input: {command: /^git /}}, () => ({decision: 'deny'}))",
        "tool.run": "on('tool.run', {command: /^git /}, () => ({deny: 'no'}))",
    }
    if guard in bodies:
        project.add_mod("guard", bodies[guard])
    if not has_mod:
        project.remove_mod()
    typed = ["git push origin main", "cavefilter git push origin main", "git status"]
    env = {} if guard in bodies else {"CLAUDE_CODE_ENTRYPOINT": "sdk-ts"}
    with project.session(env=env) as talk:
        if guard not in bodies:
            talk.add_callbacks(PreToolUse=dry_run)
        results = talk.say("Go.", list(map(bash, typed))).results

    assert not product.git(project.root / "remote", "for-each-ref")
    assert "On branch" not in results[2].text
