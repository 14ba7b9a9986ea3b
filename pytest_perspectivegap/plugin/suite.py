"""The built-in suite. It is collected under the name `perspectivegap`, wherever the package is installed."""

from ..results import Result


def test_strict_pass(pg_result: Result) -> None:
    pg_result.assert_strict_pass()
