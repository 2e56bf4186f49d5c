"""The filters for test runners, in the order in which they are offered an output."""

from cavefilter.filters.base import Filter

# fmt: off
TEST_RUNNERS = (
    Filter(
        "pytest",
        "pytest: passes counted, each failure named once with its location, message and output",
        parser="testing.pytest_run",
        programs=("pytest", "py.test"),
        needles=(
            "= test session starts =", "= short test summary info =", "= FAILURES =",
            "= warnings summary", "-- Docs: https://docs.pytest.org/", " PASSED ", " passed in ",
            "[100%]",
        ),
    ),
    Filter(
        "unittest", "Python's unittest and Django's test command",
        parser="testing.unittest_run",
        programs=("unittest",),
        needles=(") ... ok\n", "=" * 70 + "\n", " tests in "),
    ),
    Filter(
        "go-test",
        "go test and gotestsum: passing tests and packages counted, parallel output untangled",
        parser="testing.go_test",
        programs=("go test", "gotestsum"),
        needles=("ok  \t", "FAIL\t", "=== RUN  ", "--- FAIL: ", "--- PASS: ", "=== FAIL: ", "✓  "),
    ),
    Filter(
        "nextest", "cargo nextest",
        parser="testing.nextest",
        programs=("cargo nextest",),
        needles=("  PASS [ ", "  FAIL [ "),
    ),
    Filter(
        "cargo-test", "cargo test",
        parser="testing.cargo_test",
        programs=("cargo test", "cargo t"),
        needles=("test result: ", " ... ok\n", " stdout ----\n"),
    ),
    Filter(
        "vitest", "Vitest",
        parser="testing.vitest",
        programs=("vitest",),
        needles=(" Test Files  ", " RUN  v", "⎯⎯⎯", " tests) "),
    ),
    Filter(
        "jest", "Jest",
        parser="testing.jest",
        programs=("jest",),
        needles=("Test Suites: ", "\nPASS ", "\n  ● "),
    ),
    Filter(
        "bun-test", "bun test",
        parser="testing.bun_test",
        programs=("bun test",),
        needles=("bun test v", "\n(pass) ", "\n(fail) ", " expect() calls\n"),
    ),
    Filter(
        "deno-test", "deno test",
        parser="testing.deno_test",
        programs=("deno test",),
        needles=(" from ./", "\nok | ", "\nFAILED | "),
    ),
    Filter(
        "node-test", "node --test, with the spec and TAP reporters",
        parser="testing.node_test",
        programs=("node --test",),
        needles=("ℹ duration_ms ", " duration_ms: ", "✖ failing tests:", "ms)\n  ✔ ", "ms)\n✔ "),
    ),
    Filter(
        "mocha", "Mocha, with the spec reporter",
        parser="testing.mocha",
        programs=("mocha",),
        needles=(" passing (",),
    ),
    Filter(
        "tape", "tape",
        parser="testing.tape",
        programs=("tape",),
        needles=("\n# pass  ", "\n    operator: "),
    ),
    Filter(
        "swift-test", "swift test, with Swift Testing and XCTest",
        parser="testing.swift_test",
        programs=("swift test",),
        needles=(" passed after ", " recorded an issue ", "\nTest Case '"),
    ),
    Filter(
        "playwright", "Playwright's test runner",
        parser="testing.playwright",
        programs=("playwright test",),
        needles=(" tests using ", " test using ", "] › ", " passed ("),
    ),
    Filter(
        "dotnet-test", "dotnet test, with xUnit, NUnit or MSTest",
        parser="testing.dotnet_test",
        programs=("dotnet test", "dotnet vstest"),
        needles=(
            "!  - Failed: ", "Starting test execution, ", "Total tests: ", ".dll (.NETCoreApp,",
            "  Error Message:\n", "Test run summary: ", " ms]\n  Passed ",
        ),
    ),
    Filter(
        "maven", "Maven's lifecycle, and Surefire's and Failsafe's tests",
        parser="testing.maven",
        programs=("mvn", "mvnw"),
        needles=(
            "[INFO] Scanning for projects", "[INFO] BUILD ", "Tests run: ",
            "[ERROR] Failed to execute goal ",
        ),
    ),
    Filter(
        "gradle", "Gradle's tasks and tests",
        parser="testing.gradle",
        programs=("gradle", "gradlew"),
        needles=("> Task :", "BUILD FAILED in ", "BUILD SUCCESSFUL in "),
    ),
    Filter(
        "rspec", "RSpec, with the progress and documentation formats",
        parser="testing.rspec",
        programs=("rspec",),
        needles=(" (files took ", "Failure/Error:"),
    ),
    Filter(
        "ctest", "CTest",
        parser="testing.ctest",
        programs=("ctest",),
        needles=("% tests passed", "..   Passed "),
    ),
)
