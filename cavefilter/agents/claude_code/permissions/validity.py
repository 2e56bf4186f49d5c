"""Whether the client accepts a settings file. One bad value makes it drop the whole file.

It passes over keys that it does not know, and over bad values of many that it does. The table
holds the keys that it is strict about, and the client tests check it against the real client.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cavefilter.base.fastjson import Json

# A shape is a type, a literal, a test, (one, of, these), [each item], or {key: shape}, in which
# "*" stands for every other key and "!" lists the keys that must be there.
_TEXTS = [str]
_SWITCHES = """
    agentPushNotifEnabled allowManagedHooksOnly allowManagedMcpServersOnly
    allowManagedPermissionRulesOnly alwaysThinkingEnabled autoCompactEnabled autoDreamEnabled
    autoMemoryEnabled autoScrollEnabled awaySummaryEnabled axScreenReader channelsEnabled
    disableAgentView disableAllHooks disableArtifact disableBundledSkills disableClaudeAiConnectors
    disableRemoteControl disableSkillShellExecution disableWorkflows emojiCompletionEnabled
    enableAllProjectMcpServers enableWorkflows enforceAvailableModels fastMode
    fastModePerSessionOptIn fileCheckpointingEnabled forceRemoteSettingsRefresh includeCoAuthoredBy
    includeGitInstructions inputNeededNotifEnabled prefersReducedMotion promptSuggestionEnabled
    remoteControlAtStartup respectGitignore respondToBashCommands showClearContextOnPlanAccept
    showMessageTimestamps showThinkingSummaries showTurnDuration skipAutoPermissionPrompt
    skipDangerousModePermissionPrompt skipWebFetchPreflight skipWorkflowUsageWarning
    spinnerTipsEnabled switchModelsOnFlag syntaxHighlightingDisabled terminalProgressBarEnabled
    terminalTitleFromRename todoFeatureEnabled useAutoModeDuringPlan verbose voiceEnabled
    wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled
"""
_STRINGS = """
    $schema advisorModel agent apiKeyHelper autoMemoryDirectory awsAuthRefresh awsCredentialExport
    claudeMd gcpAuthRefresh language minimumVersion model otelHeadersHelper outputStyle
    plansDirectory pluginTrustMessage prUrlTemplate proxyAuthHelper requiredMaximumVersion
    requiredMinimumVersion
"""
_LISTS = """
    allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements
    disabledMcpjsonServers enabledMcpjsonServers fallbackModel httpHookAllowedEnvVars
"""


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and value > 0


def _is_count(value: Any) -> bool:
    return type(value) is int and value > 0


def _is_share(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and all(value.partition("://"))


_COMMAND = {"!": ("type", "command"), "type": "command", "command": str}
_ANY_HANDLER = {"if": str, "timeout": _is_positive, "statusMessage": str, "once": bool}
_ANY_HANDLER |= {"async": bool, "asyncRewake": bool, "args": _TEXTS, "model": str}
_ANY_HANDLER |= {"shell": ("bash", "powershell"), "headers": {"*": str}, "allowedEnvVars": _TEXTS}
_HANDLERS = tuple(
    {**_ANY_HANDLER, **shape}
    for shape in (
        _COMMAND,
        {"!": ("type", "prompt"), "type": ("prompt", "agent"), "prompt": str},
        {"!": ("type", "url"), "type": "http", "url": _is_url},
        {"!": ("type", "server", "tool"), "type": "mcp_tool", "server": str, "tool": str},
    )
)
_GUARDS = [{"!": ("hooks",), "matcher": str, "hooks": [_HANDLERS]}]
_MODES = ("acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan")
SHAPES: dict[str, Any] = {
    **dict.fromkeys(_SWITCHES.split(), bool),
    **dict.fromkeys(_STRINGS.split(), str),
    **dict.fromkeys(_LISTS.split(), _TEXTS),
    "allowedChannelPlugins": [{"!": ("marketplace", "plugin"), "marketplace": str, "plugin": str}],
    "attribution": (bool, {"commit": str, "pr": str, "sessionUrl": bool}),
    "autoMode": dict.fromkeys(("allow", "soft_deny", "hard_deny", "environment"), _TEXTS)
    | {"classifyAllShell": bool},
    "autoUpdatesChannel": ("latest", "stable", "rc"),
    "blockedMarketplaces": [dict],
    "cleanupPeriodDays": _is_count,
    "defaultShell": ("bash", "powershell"),
    "defaultView": ("chat", "transcript"),
    "disableAutoMode": "disable",
    "disableDeepLinkRegistration": ("disable", bool),
    "enabledPlugins": {"*": (bool, _TEXTS)},
    "env": dict,
    "feedbackSurveyRate": _is_share,
    "fileSuggestion": _COMMAND,
    "forceLoginOrgUUID": (str, _TEXTS),
    "hooks": {"PreToolUse": _GUARDS, "PermissionRequest": _GUARDS},
    "modelOverrides": {"*": str},
    "parentSettingsBehavior": ("first-wins", "merge"),
    "permissions": dict.fromkeys(("allow", "ask", "deny"), list)
    | dict.fromkeys(("disableAutoMode", "disableBypassPermissionsMode"), "disable")
    | {"additionalDirectories": _TEXTS, "defaultMode": _MODES},
    "pluginConfigs": {"*": dict},
    "remote": {"defaultEnvironmentId": str},
    "sandbox": dict.fromkeys(("enabled", "autoAllowBashIfSandboxed", "failIfUnavailable"), bool)
    | {"allowUnsandboxedCommands": bool, "excludedCommands": _TEXTS}
    | {"network": dict.fromkeys(("allowedDomains", "deniedDomains", "allowUnixSockets"), _TEXTS)}
    | {"filesystem": dict.fromkeys(("allowRead", "allowWrite", "denyRead", "denyWrite"), _TEXTS)},
    "skillListingBudgetFraction": _is_share,
    "skillListingMaxDescChars": _is_count,
    "skillOverrides": {"*": ("on", "name-only", "user-invocable-only", "off")},
    "spinnerVerbs": {"!": ("mode", "verbs"), "mode": ("append", "replace"), "verbs": _TEXTS},
    "sshConfigs": [{"!": ("id", "name", "sshHost"), "id": str, "name": str, "sshHost": str}],
    "statusLine": {**_COMMAND, "padding": (int, float)},
    "strictKnownMarketplaces": [dict],
    "tui": ("default", "fullscreen"),
    "voice": {"enabled": bool, "mode": ("hold", "tap"), "autoSubmit": bool},
    "worktree": {"baseRef": ("fresh", "head"), "symlinkDirectories": _TEXTS, "sparsePaths": _TEXTS},
}


def bad_key(settings: Json) -> str:
    """A key whose value may make the client drop the file, or "" if there is none."""
    return next((key for key in settings if not _fits(settings[key], SHAPES.get(key))), "")


def _fits(value: Any, shape: Any) -> bool:
    if shape is None:
        return True
    if isinstance(shape, type):
        return type(value) is shape
    if isinstance(shape, tuple):
        return any(_fits(value, choice) for choice in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        return (
            isinstance(value, dict)
            and all(key in value for key in shape.get("!", ()))
            and all(_fits(item, shape.get(key, shape.get("*"))) for key, item in value.items())
        )
    return bool(shape(value) if callable(shape) else value == shape)
