from cavefilter.commands.install import dry_run_option, plain_errors, say

__all__ = ["dry_run_option", "plain_errors", "say"]
