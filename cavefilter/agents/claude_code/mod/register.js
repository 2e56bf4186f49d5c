// cavefilter's mod for Claude Code. `cavefilter init` writes this file.
// It only carries messages: one Python child, `cavefilter --serve-mod`, makes every decision.
// Whatever goes wrong, a call and its result go on as they would without it.

/** @import { Api, Block, Call, Json, Mod, On, Plan } from './claude-code' */

const PROTOCOL = 1
const SHELLS = ["Bash", "PowerShell"]
const DEADLINE_MS = 5_000
// For an output that the client has cut short, and that may be vast.
const LONG_DEADLINE_MS = 25_000
const MOST_FAILURES = 3
const MOST_REMEMBERED = 500
// The client sends at most 4 MiB at a time, and a character can take three bytes.
const LONGEST_MESSAGE = 1_300_000

/** @type {Promise<string> | undefined} The token of the running child. */
let child
/** @type {Promise<unknown>} */
let queue = Promise.resolve()
/** @type {Json} The child's answer to `hello`. */
let terms = {}
let failures = 0
let isChosen = false
let isLive = false
let decidesRewrites = false
let hasMasker = false
let tier = "user"
let pid = ""
let version = ""
/** @type {Mod[]} The other mods that loaded after this one. */
const mods = []
/** @type {Map<string, Call>} By id, until the result arrives. */
const calls = new Map()
/** @type {Map<string, Json>} By agent: what only a classic hook's input tells. */
const hookFields = new Map()
/** @type {Set<string>} The agents whose model may hold other results than the child believes. */
const outdated = new Set()
/** @type {Map<string, [number, number]>} By id: a result's tokens before and after. */
const sizes = new Map()
/** @type {Set<string>} The agents whose latest row is part of a reply. */
const replying = new Set()
let requests = { main: 0, all: 0 }
/** @type {Promise<Plan> | undefined} */
let plan

/**
 * @template T
 * @param {Map<string, T>} map
 * @param {string} key
 * @param {T} value
 */
function remember(map, key, value) {
  map.set(key, value)
  if (map.size > MOST_REMEMBERED) map.delete(map.keys().next().value ?? "")
}

// The child

/** @param {Api} $ */
async function* installations($) {
  const home = (await $.env.get("HOME")) ?? (await $.env.get("USERPROFILE"))
  for (const data of new Set([await $.env.get("XDG_DATA_HOME"), `${home}/.local/share`])) {
    if (!data) continue
    yield [`${data}/cavefilter/bin/cavefilter`]
    const python = await $.fs.read(`${data}/cavefilter/bin/python`).catch(() => "")
    if (python) yield [python.trim(), "-P", "-m", "cavefilter"]
  }
  yield ["cavefilter"]
  yield [`${home}/.local/bin/cavefilter`]
  const bundled = `${$.plugin.root}/plugin/bundled.py`
  if (!(await $.fs.exists(bundled))) return
  yield [`${$.plugin.root}/plugin/cavefilter`]
  for (const python of ["py", "python3", "python"]) yield [python, "-I", bundled]
}

/** @param {Api} $ @param {string} token @param {string} line @returns {Promise<Json>} */
async function exchange($, token, line) {
  await $.process.send({ token, text: `${line}\n` })
  let answer = ""
  while (!answer.endsWith("\n")) {
    const piece = await $.process.read({ token })
    if (piece.exit) throw new Error("the child has exited")
    if (piece.stream === "stdout") answer += piece.text
  }
  return JSON.parse(answer)
}

/** The client does not time a read, so the deadline is ours.
 * @param {Api} $ @param {string} token @param {string} line @param {number} ms */
async function exchangeInTime($, token, line, ms) {
  const timer = $.clock.after(ms, () => close($, token))
  try {
    return await exchange($, token, line)
  } catch (error) {
    close($, token)
    throw error
  } finally {
    timer.cancel()
  }
}

/** @param {Api} $ @param {string} token */
async function close($, token) {
  // A stopped process acts on no other signal.
  await $.process.signal({ token, signal: "SIGKILL" }).catch(() => {})
  await $.process.close({ token }).catch(() => {})
}

/** @param {Api} $ */
async function start($) {
  const env = await $.process.hookEnv()
  pid = env.CLAUDE_PID ?? ""
  const deadline = Date.now() + 2 * DEADLINE_MS
  for await (const command of installations($)) {
    try {
      // Not in the project, whose files must have no say in which program starts.
      const argv = [...command, "--serve-mod"]
      const { token } = await $.process.open({ argv, env, cwd: $.plugin.root })
      terms = await exchangeInTime($, token, '{"op":"hello"}', deadline - Date.now())
      if (terms.protocol === PROTOCOL) return token
      close($, token)
    } catch {}
    if (Date.now() >= deadline) break
  }
  failures = MOST_FAILURES
  throw new Error("cavefilter is not installed")
}

/** @param {Api} $ @param {string} line @param {number} ms @returns {Promise<Json | undefined>} */
async function attempt($, line, ms, mayRetry = true) {
  if (failures >= MOST_FAILURES || line.length > LONGEST_MESSAGE) return undefined
  const started = Date.now()
  try {
    child ??= start($)
    const answer = await exchangeInTime($, await child, line, ms)
    failures = 0
    return answer
  } catch {
    child = undefined
    // A child that has died or has been upgraded is found out at once, and is replaced.
    if (mayRetry && Date.now() - started < DEADLINE_MS / 5) return attempt($, line, ms, false)
    if (++failures >= MOST_FAILURES) await setLive($, false)
    return undefined
  }
}

/** Resolves to undefined on any trouble. Messages are answered in order.
 * @param {Api} $ @param {Json | Promise<Json>} message @returns {Promise<Json | undefined>} */
function ask($, message, ms = DEADLINE_MS) {
  const answer = queue.then(async () => attempt($, JSON.stringify(await message), ms))
  const settled = answer.catch(() => undefined)
  queue = settled
  return settled
}

/** While the variables are set, the classic hooks leave the work to us.
 * @param {Api} $ @param {boolean} live */
async function setLive($, live) {
  isLive = live
  decidesRewrites = false
  await $.env.set("CAVEFILTER_MOD", live ? pid : undefined)
  await $.env.set("CAVEFILTER_MOD_REWRITES", undefined)
}

/** @param {Api} $ */
async function connect($) {
  failures = 0
  const answer = await ask($, message($, "start"))
  if (!answer) return
  if (answer.is_ephemeral) await $.env.set("CAVEFILTER_EPHEMERAL", "1")
  await setLive($, true)
  await $.command.register({
    name: "cavefilter",
    description: "What cavefilter has saved in this conversation",
    argumentHint: "[off|on]",
    immediate: true,
  })
}

/** A message with the fields of a classic hook's input.
 * @param {Api} $ @param {string} op @param {Json} fields */
async function message($, op, fields = {}, agentId = "") {
  const [session_id, cwd, info, mode, agents] = await Promise.all([
    $.session.id(),
    $.session.cwd(),
    $.session.info(),
    $.state.get({ plugin: "engine", key: "mode" }),
    agentId ? $.agent.list() : [],
  ])
  const known = hookFields.get(agentId)
  return {
    op,
    session_id,
    cwd,
    transcript_path: info.transcriptPath,
    prompt_id: info.promptId,
    agent_id: agentId,
    agent_type: agents.find((agent) => agent.id === agentId)?.type ?? info.agentType,
    // A subagent may have a mode of its own.
    permission_mode: agentId ? known?.permission_mode : mode.value,
    model: known?.model,
    context_window: known?.context_window,
    version,
    has_masker: hasMasker,
    tier,
    mods: mods.map((mod) => ({ ...mod, is_behind: mod.is_behind ?? runsBehind(mod.tier) })),
    ...fields,
  }
}

/** @param {string} theirs The tier of a mod that loaded after this one. */
function runsBehind(theirs) {
  const tiers = ["prepend", "user", "append"]
  return tiers.indexOf(theirs) >= tiers.indexOf(tier)
}

/** The client's own verdict knows rules that no file shows. Auto mode answers `ask` to any command,
 * and only then lets a read-only one pass, so there an `ask` counts only if it names a cause.
 * @param {Json} verdict @param {string} mode */
function runsUnasked({ decision, rule, plugin, setting }, mode) {
  if (decision === "ask" && mode === "auto") return !(rule || plugin || setting)
  return decision === "allow"
}

// Results

/** @param {Block} block @returns {Block[]} */
function partsOf(block) {
  return typeof block.content === "string"
    ? [{ type: "text", text: block.content }]
    : (block.content ?? [])
}

/** @param {Api} $ @param {Block} block @param {string} agentId @returns {Promise<Block>} */
async function compacted($, block, agentId) {
  const id = block.tool_use_id ?? ""
  const call = calls.get(id)
  calls.delete(id)
  if (!call) return block
  const parts = partsOf(block)
  const texts = parts.flatMap((part) => (part.type === "text" ? [part.text ?? ""] : []))
  const fields = {
    ...call,
    tool_use_id: id,
    texts,
    is_error: block.is_error,
    is_outdated: outdated.delete(agentId),
    thins: call.tool_name === "Read" && Boolean((await planOf($)).sentence),
  }
  const isVast = block.is_error || call.tool_response?.persistedOutputPath
  const ms = isVast && call.has_run && texts.join("").length > 1000 ? LONG_DEADLINE_MS : DEADLINE_MS
  const asked = ask($, message($, "result", fields, agentId), ms).then((answer) => {
    if (!answer || answer.has_failed) outdated.add(agentId)
    if (answer?.message) for (const line of answer.message.split("\n")) $.ui.log(line)
    return answer
  })
  await noteLoadedTools($, parts)
  const answer = texts.join("").length < terms.smallest ? undefined : await asked
  if (!answer?.texts) return block
  remember(sizes, id, answer.sizes)
  /** @type {string[]} */
  const replacements = [...answer.texts]
  const content = parts.map((part) =>
    part.type === "text" ? { ...part, text: replacements.shift() } : part,
  )
  return { ...block, content: typeof block.content === "string" ? content[0]?.text : content }
}

// The fixed prompt

/** What a conversation does about its prompt is decided once, and is kept in its transcript.
 * @param {Api} $ @returns {Promise<Plan>} */
function planOf($) {
  plan ??= (async () => {
    const kept = (await $.state.get({ plugin: "cavefilter", key: "plan" })).value
    if (kept) return kept
    const isNew = isLive && !(await $.session.messages()).some((row) => row.role === "assistant")
    const tools = (await $.tool.list()).map((tool) => tool.name)
    const answer = isNew ? await ask($, message($, "plan", { tools })) : undefined
    return keep($, { deferrable: [], deferred: [], loaded: [], sentence: "", ...answer })
  })()
  return plan
}

/** @param {Api} $ @param {Plan} changed */
async function keep($, changed) {
  plan = Promise.resolve(changed)
  await $.state.set({ plugin: "cavefilter", key: "plan" }, changed, { lasts: "transcript" })
  return changed
}

/** @param {Api} $ @param {Block[]} parts */
async function noteLoadedTools($, parts) {
  const found = parts.flatMap((part) => (part.type === "tool_reference" ? [part.tool_name] : []))
  if (!found.length) return
  const now = await planOf($)
  const names = now.deferred.filter((name) => found.includes(name))
  if (!names.length) return
  await countRequests($)
  await keep($, { ...now, loaded: [...new Set([...now.loaded, ...names])] })
  ask($, message($, "tool_search", { usage: await $.session.usage() }))
}

/** @param {Api} $ */
async function countRequests($) {
  const counted = requests
  requests = { main: 0, all: 0 }
  if (counted.all) await ask($, message($, "requests", { ...counted, plan: await planOf($) }))
}

/** @param {Api} $ @param {Json} e @param {unknown} drawn @param {(string | undefined)[]} ids */
function withSizes($, e, drawn, ids) {
  const known = ids.flatMap((id) => (sizes.has(id ?? "") ? [sizes.get(id ?? "") ?? [0, 0]] : []))
  if (!known.length) return drawn
  const [before, after] = [0, 1].map((side) =>
    known.reduce((sum, pair) => sum + (pair[side] ?? 0), 0).toLocaleString("en-US"),
  )
  const { Box, Text } = $.ui.resolve(e)
  const line = h(Text, { dimColor: true }, `     cavefilter: about ${before} → ${after} tokens`)
  return h(Box, { flexDirection: "column" }, drawn, line)
}

/** @param {On} on */
export function register(on) {
  on("plugin.register", (_, e, next) => {
    if (e.tier !== "builtin" && e.name !== "cavefilter" && e.uses.events.length) {
      mods.push({ name: e.name, tier: e.tier, events: e.uses.events })
    }
    return next(e)
  })

  // The client names the tier of whoever makes a call. That is the only way to learn our own.
  on("session.version", ($, e, next) => {
    if (next.origin.plugin === $.plugin.name) tier = next.origin.tier
    return next(e)
  })

  on("session.start", async ($, e, next) => {
    const started = await next(e)
    // Of several copies of this mod, the one that runs last gets here first, and does the work.
    const claim = `${(await $.process.hookEnv()).CLAUDE_PID} `
    const owner = await $.env.get("CAVEFILTER_MOD_OWNER")
    isChosen = !owner?.startsWith(claim) || owner === claim + $.plugin.root
    if (!isChosen) return started
    await $.env.set("CAVEFILTER_MOD_OWNER", claim + $.plugin.root)
    version = (await $.session.version()).version
    await setLive($, false)
    await connect($)
    return started
  })

  on("turn.start", ($, e, next) => {
    if (isChosen && !isLive && !e.agentId) connect($).catch(() => {})
    return next(e)
  })

  // Not awaited: the client refuses a rewind for as long as this hook runs.
  on("turn.complete", ($, e, next) => {
    if (isLive && !e.agentId) countRequests($).catch(() => {})
    return next(e)
  })

  on("session.end", async ($, e, next) => {
    plan = undefined
    if (isLive) await ask($, { op: "end", session_id: e.sessionId })
    if (isChosen && e.reason === "unload") {
      await setLive($, false)
      await $.env.set("CAVEFILTER_MOD_OWNER", undefined)
    }
    return next(e)
  })

  // Under managed settings no classic event reaches a mod, and our classic hook does this.
  on("classic.PreToolUse", { tool: SHELLS }, async ($, e, next) => {
    if (!isLive) return next(e)
    if (!decidesRewrites) await $.env.set("CAVEFILTER_MOD_REWRITES", pid)
    decidesRewrites = true
    const { tool, tool_use_id, ...tool_input } = e
    const agentId = calls.get(tool_use_id)?.agent_id
    if (!agentId && !new RegExp(terms.announced).test(tool_input.command)) return next(e)
    const fields = { tool_name: tool, tool_use_id, tool_input }
    const [theirs, ours] = await Promise.all([next(e), ask($, message($, "call", fields, agentId))])
    const { permissionDecision, permissionDecisionReason, updatedInput } = ours ?? {}
    if (permissionDecision === "deny" && !theirs.deny) return { deny: permissionDecisionReason }
    if (theirs.deny || theirs.ask || theirs.updatedInput) return theirs
    if (ours?.wrapped) {
      const input = { ...tool_input, command: ours.wrapped }
      if (!runsUnasked(await $.tool.check({ tool, input }), ours.mode)) {
        return ours.wrapped === tool_input.command ? theirs : { ...theirs, updatedInput: input }
      }
    }
    return {
      ...theirs,
      ...(updatedInput && { updatedInput }),
      ...(permissionDecision === "allow" && { allow: true }),
    }
  })

  on("tool.run", { tool: SHELLS }, async ($, e, next) => {
    const { tool, tool_use_id, agentId, ...tool_input } = e
    const call = calls.get(tool_use_id)
    if (!isLive || !call) return next(e)
    // This one skips the queue, and gets no answer: the command is about to start.
    const watch = JSON.stringify({ op: "watch", tool_use_id, session_id: await $.session.id() })
    child?.then((token) => $.process.send({ token, text: `${watch}\n` })).catch(() => {})
    const answer = await next(e)
    const tool_response = answer.isError ? undefined : answer.result
    Object.assign(call, { tool_input, tool_response, has_run: true })
    return answer
  })

  on("classic.PostToolUse", (_, e, next) => afterHooks(e, next))
  on("classic.PostToolUseFailure", (_, e, next) => afterHooks(e, next))

  on("session.append", async ($, e, next) => {
    const agentId = e.agentId ?? ""
    /** @type {Block[]} */
    const blocks = e.message.content
    if (!isLive) return next(e)
    if (e.door === "compaction" || e.message.name === "compact_boundary") outdated.add(agentId)
    if (e.door === "response") {
      if (!replying.has(agentId)) {
        requests = { main: requests.main + Number(!agentId), all: requests.all + 1 }
      }
      replying.add(agentId)
      for (const { type, id = "", name: tool_name = "", input: tool_input } of blocks) {
        const call = { tool_name, tool_input, model: e.origin.model, agent_id: agentId }
        if (type === "tool_use") remember(calls, id, call)
      }
    } else if (e.message.role === "user") {
      replying.delete(agentId)
    }
    if (e.door !== "tool-result") return next(e)
    const content = await Promise.all(blocks.map((block) => compacted($, block, agentId)))
    const isChanged = content.some((block, index) => block !== blocks[index])
    const stored = await next(isChanged ? { ...e, message: { ...e.message, content } } : e)
    for (const link of next.trace) {
      if (["core", "builtin"].includes(link.tier) || link.plugin === "cavefilter") continue
      if (mods.some((mod) => mod.name === link.plugin && (mod.is_behind ?? runsBehind(mod.tier)))) {
        continue
      }
      mods.push({ name: link.plugin, tier: link.tier, events: ["*"], is_behind: true })
    }
    // A saving counts only once the client is seen to keep our text.
    const kept = JSON.stringify(stored.message.content.map(partsOf))
    const isKept = !isChanged || kept === JSON.stringify(content.map(partsOf))
    if (!isKept) outdated.add(agentId)
    if (isChanged) ask($, { op: "shown", ids: content.map((b) => b.tool_use_id), is_kept: isKept })
    return stored
  })

  // The client writes its list of loadable tools before it asks which ones to defer. A tool is
  // deferred only once we have added its name there, so never where tool search is off.
  on("prompt.attachment", { type: "deferred_tools_delta" }, async ($, e, next) => {
    if (!isChosen || e.agentId) return next(e)
    const now = await planOf($)
    const [, ...names] = e.text.split("\n")
    if (now.deferrable.length) {
      const deferred = now.deferrable.filter((name) => !names.includes(name))
      await keep($, { ...now, deferrable: [], deferred })
      const [list, ...rest] = e.text.split("\n\n")
      return next({ ...e, text: [[list, ...deferred].join("\n"), ...rest].join("\n\n") })
    }
    const isRepeat =
      names.length && names.every((/** @type {string} */ n) => now.deferred.includes(n))
    return isRepeat && /^The following deferred tools are now/.test(e.text)
      ? { text: null }
      : next(e)
  })

  on("tool.describe", async ($, e, next) => {
    const described = await next(e)
    if (!isChosen) return described
    const now = await planOf($)
    // The first request is being built, so it is too late to defer anything more.
    if (now.deferrable.length) await keep($, { ...now, deferrable: [] })
    if (now.deferred.includes(e.tool)) return { ...described, isDeferred: true }
    if (e.tool !== "Read" || !now.sentence) return described
    return { ...described, description: `${described.description}\n- ${now.sentence}` }
  })

  // A command's own output would be sent to the model. These lines are not.
  on("command.run", { command: "cavefilter" }, async ($, e, next) => {
    if (!isChosen) return next(e)
    const fields = { args: e.args, usage: await $.session.usage(), model: await $.session.model() }
    const answer = await ask($, message($, "command", fields), LONG_DEADLINE_MS)
    for (const line of answer?.lines ?? ["not running. Try `cavefilter doctor`."]) $.ui.log(line)
    return {}
  })

  on("ui.render", { component: "ToolResult" }, async ($, e, next) =>
    withSizes($, e, await next(e), [e.props.tool_use_id]),
  )

  on("ui.render", { component: "ToolGroup" }, async ($, e, next) => {
    const ids = e.props.calls.map((/** @type {Json} */ call) => call.tool_use_id)
    return withSizes($, e, await next(e), ids)
  })
}

/** @param {Json} e @param {(e: Json) => Promise<Json>} next */
async function afterHooks(e, next) {
  const { permission_mode, model, context_window } = e
  remember(hookFields, e.agent_id ?? "", { permission_mode, model, context_window })
  const call = calls.get(e.tool_use_id)
  if (call) call.has_run = true
  const answer = await next(e)
  if (isLive && call && SHELLS.includes(call.tool_name) && answer.updatedToolOutput)
    hasMasker = true
  return answer
}
