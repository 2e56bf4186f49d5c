"""Installs, containers, task runners and Terraform."""

import textwrap

import pytest

from tests.filters.test_diagnostics import captured, shown


def test_a_run_that_hung_ends_on_its_last_step():
    lines = ["Collecting numpy", "  Downloading numpy-2.0.tar.gz (18 MB)"]
    assert shown("pip", lines) == lines


def test_what_a_flag_or_a_grep_asked_for_stays():
    lines = captured("pip-install")
    assert shown("pip", lines, commands=[("pip", "install", "-v", "flask")]) == lines
    kept = shown("pip", lines, commands=[("pip", "install", "flask"), ("grep", "-i", "download")])
    assert [line for line in lines if "Downloading" in line] == [
        line for line in kept if "Downloading" in line
    ]


def test_a_failed_install_names_the_package_it_was_at():
    lines = [*(f"Collecting p{n}" for n in range(5)), "error: subprocess-exited-with-error"]
    assert shown("pip", lines) == ["Collected: p0 p1 p2 p3 p4", lines[-1]]
    lines = [*(f"Setting up p{n} (1) ..." for n in range(5)), "E: failed"]
    assert shown("apt", lines) == ["[versions of 5 packages set up left out]", *lines[-2:]]


def test_a_hook_keeps_the_output_below_it():
    lines = [*(f"hook {n}.......Passed" for n in range(4)), "- hook id: h3", "said this"]
    assert shown("pre-commit", lines) == ["Passed: hook 0, hook 1, hook 2", *lines[3:]]


@pytest.mark.parametrize("width", [40, 60, 78, 120, 300])
@pytest.mark.parametrize("tool", ["Terraform", "OpenTofu"])
def test_a_stock_sentence_goes_whole_or_stays_whole(tool, width):
    note = (
        f"Note: You didn't use the -out option to save this plan, so {tool} can't guarantee to "
        'take exactly these actions if you run "terraform apply" now.'
    )
    plan = ["Plan: 1 to add, 0 to change, 0 to destroy.", ""]
    assert shown("terraform", plan + textwrap.wrap(note, width)) == plan
    reworded = plan + textwrap.wrap(note.replace("Note: You", "You"), width)
    assert shown("terraform", reworded) == reworded


def test_counts_are_true():
    lines = captured("apt-install")
    unpacked = sum(line.startswith("Unpacking ") for line in lines)
    assert f"Unpacking {unpacked} packages" in shown("apt", lines)


def test_interleaved_tasks_keep_their_own_lines_in_order():
    lines = ["web:build: cache miss, executing 1a", "api:build: cache miss, executing 2b"]
    lines += [f"{task}:build: {task} says {word}" for word in "abcd" for task in ("web", "api")]
    assert shown("task-runners", lines) == [
        "web:build:",
        *(f"  web says {word}" for word in "abcd"),
        "api:build:",
        *(f"  api says {word}" for word in "abcd"),
    ]


def test_a_log_level_is_not_a_task():
    lines = [f"[INFO] line {n}" for n in range(9)]
    assert shown("task-runners", lines) == lines


def test_a_failed_build_step_is_never_cut():
    said = [f"#2 0.{n} line {n}" for n in range(50)]
    lines = ["#1 [1/2] FROM a", "#1 DONE 0.1s", "#2 [2/2] RUN x", *said, "#2 ERROR: exit code: 1"]
    result = shown("docker-build", lines, budget=0)
    assert all(f"  line {n}" in result for n in range(50))


def test_numbered_issues_are_not_build_steps():
    lines = ["#12 fix the cart", "#13 add a test", "#12 again"]
    assert shown("docker-build", lines) == lines


def resource(address, *body):
    head = [f"  # {address} will be created", '  + resource "aws_eip" "a" {']
    return [*head, *body, "    }"]


def test_a_resource_like_an_earlier_one_points_to_it():
    body = ['      + a   = "1"', '      + bb  = "2"', '      + ccc = "3"']
    result = shown("terraform", resource("aws_eip.a[0]", *body) + resource("aws_eip.a[1]", *body))
    assert result[2] == '      + a = "1"'
    assert result[-2] == "      # the same 3 lines as aws_eip.a[0]"


def test_a_here_document_in_a_plan_stays_exact():
    lines = resource("aws_eip.a", "      + text = <<-EOT", "            a    = 1", "        EOT")
    assert shown("terraform", lines) == lines


def test_a_resource_that_never_finished_is_still_shown():
    lines = ["a.x: Creating...", "a.y: Creating...", "a.x: Creation complete after 1s [id=1]"]
    assert shown("terraform", lines) == lines[1:]


def test_managed_fields_stay_when_asked_for():
    lines = ["metadata:", "  managedFields:", "  - manager: a", "    time: b", "  name: api"]
    get = ("kubectl", "get", "pod", "-o", "yaml")
    assert shown("kubectl", lines, commands=[get])[2:] == ["    [2 lines left out]", "  name: api"]
    assert shown("kubectl", lines, commands=[(*get, "--show-managed-fields")]) == lines


def test_two_docker_builds_do_not_share_steps():
    start = '#0 building with "default" instance using docker driver'
    lines = [start, "#5 [2/2] RUN a", "#5 DONE 1.0s", start, "#4 [1/3] FROM b", "#4 CACHED"]
    assert shown("docker-build", [*lines, "#5 [2/3] RUN b", "#5 ERROR: exit code: 1"]) == [
        "#5 [2/2] RUN a DONE 1.0s",
        "#4 [1/3] FROM b CACHED",
        "#5 [2/3] RUN b",
        "  ERROR: exit code: 1",
    ]


@pytest.mark.parametrize(
    ("name", "notice"),
    [
        (
            "pip",
            ["[notice] A new release of pip is available: 1 -> 2", "[notice] To update, run: x"],
        ),
        ("node-packages", ["3 packages are looking for funding", "  run `npm fund` for details"]),
    ],
)
def test_a_closing_notice_goes_whole_unless_it_is_all_there_is(name, notice):
    assert shown(name, ["done", *notice]) == ["done"]
    assert shown(name, notice) == notice


def test_a_resource_points_to_no_address_that_two_plans_use():
    first, second = ([f'      + a{n} = "{value}"' for n in range(3)] for value in "xy")
    lines = resource("a.b", *first) + resource("a.b", *second) + resource("a.c", *first)
    assert shown("terraform", lines) == lines


def test_a_warning_in_a_build_step_keeps_its_second_line():
    warning = ["WARNING: this key is not", "  checked against the registry"]
    said = [*(f"line {n}" for n in range(9)), *warning, *(f"line {n}" for n in range(9))]
    lines = ["#1 [1/1] RUN x", *(f"#1 0.1 {line}" for line in said), "#1 DONE 1.0s"]
    assert shown("docker-build", lines)[1:3] == [f"  {line}" for line in warning]
