// STAMP
// Passes each finished tool call to `cavefilter hook opencode`. Whatever goes wrong, the call's
// result stays as it was: opencode would lose it if a hook threw.
import { spawn } from "node:child_process"

const HOOK = "COMMAND"
const SHELL =
  process.platform === "win32"
    ? ["powershell.exe", "-NoProfile", "-NonInteractive", "-Command"]
    : ["/bin/sh", "-c"]
const TIMEOUT_MS = 30000
const REMEMBERED_TOOLS = ["bash", "read"]

/**
 * The parts of opencode's objects that are used here.
 * @typedef {{ output?: string, time?: { compacted?: number } }} ToolState
 * @typedef {{ id: string, sessionID: string, messageID: string, type: string, text?: string,
 *   synthetic?: boolean, callID?: string, state?: ToolState }} Part
 * @typedef {{ info: { role: string, sessionID: string, agent: string }, parts: Part[] }} Message
 * @typedef {{ messages: Message[] }} Request
 * @typedef {{ sessionID: string, tool: string, callID: string, args: unknown }} Input
 * @typedef {{ output: string, content?: { type: string, text: string }[],
 *   metadata?: { exit?: number | null, outputPath?: string } }} Result
 * @typedef {{ plugin?: unknown, compaction?: unknown, tool_output?: unknown, permission?: unknown,
 *   agent?: Record<string, { permission?: unknown }> }} Config
 * @typedef {{ message?: string, note?: string, output?: string, blocks?: string[] }} Reply
 */

// A project's copy of this plugin and the user's both get every event.
const shared = /** @type {Record<symbol, WeakSet<object>>} */ (/** @type {unknown} */ (globalThis))
const HANDLED = Symbol.for("cavefilter.handled")
shared[HANDLED] ??= new WeakSet()

/** @type {(payload: object) => Promise<Reply>} */
function ask(payload) {
  return new Promise((resolve) => {
    const [shell, ...flags] = SHELL
    const child = spawn(shell, [...flags, HOOK], {
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    })
    /** @type {Buffer[]} */
    const chunks = []
    const timer = setTimeout(() => {
      resolve("")
      child.kill("SIGKILL")
    }, TIMEOUT_MS)
    const finish = (/** @type {string} */ text) => {
      clearTimeout(timer)
      resolve(text)
    }
    child.on("error", () => finish(""))
    child.on("close", () => finish(Buffer.concat(chunks).toString()))
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  }).then((text) => JSON.parse(text || "{}"))
}

/**
 * A hook that runs once for each event, and never throws.
 * @template {object} Output
 * @param {(input: Input, output: Output) => unknown} handle
 * @returns {(input: Input, output: Output) => Promise<void>}
 */
const once = (handle) => async (input, output) => {
  try {
    if (shared[HANDLED].has(output)) return
    shared[HANDLED].add(output)
    await handle(input, output)
  } catch {}
}

// Names a stretch of a session in which the model has lost no result: to a summary, an undo,
// pruning or another plugin. It is judged by the messages of the latest request.
class Memory {
  stretch = crypto.randomUUID()
  /** @type {Map<string, string>} The text of each call's result. */
  given = new Map()
  /** @type {[string, string][]} Those that the latest request should hold. */
  due = []
  /** @type {Record<string, string>} The last result that the model got in another form. */
  altered = {}
  /** @type {Message[] | null} */
  messages = null

  /** @param {Message[]} messages */
  noteRequest(messages) {
    this.messages = messages
    this.due = [...this.given]
  }

  currentStretch() {
    if (!this.messages) return null
    const parts = this.messages.flatMap((message) => message.parts)
    const sent = new Map(parts.map((part) => [part.callID, part.state]))
    /** @type {(result: [string, string]) => boolean} */
    const isHeld = ([id, text]) => sent.get(id)?.output === text && !sent.get(id)?.time?.compacted
    const lost = this.due.filter((result) => !isHeld(result))
    for (const [id, text] of lost) {
      const output = sent.get(id)?.output
      if (output && output !== text) this.altered = { [id]: output }
    }
    if (lost.length) {
      this.stretch = crypto.randomUUID()
      this.given.clear()
    }
    this.due = []
    return this.stretch
  }
}

/** @param {{ client: { tui: { showToast(toast: object): unknown } }, directory: string }} context */
export const Cavefilter = async ({ client, directory }) => {
  /** @type {Map<string, Memory>} */
  const memories = new Map()
  /** @type {Config | undefined} */
  let config

  /** @param {string} id */
  function memoryOf(id) {
    const memory = memories.get(id) ?? new Memory()
    memories.set(id, memory)
    return memory
  }

  /** @type {(event: string, input: Input, fields?: object) => Promise<Reply>} */
  async function tell(event, { sessionID }, fields) {
    const { plugin, compaction, tool_output } = config ?? {}
    const settings = config && { plugin, compaction, tool_output }
    const reply = await ask({ version: 1, event, sessionID, directory, settings, ...fields })
    if (reply.message) {
      const body = { message: reply.message, variant: "info", duration: 20000 }
      Promise.resolve()
        .then(() => client.tui.showToast({ body }))
        .catch(() => {})
    }
    return reply
  }

  return {
    /** @param {Config} [loaded] */
    config: async (loaded) => {
      config = loaded ?? {}
    },

    /** @param {{ event?: { type: string, properties?: { sessionID: string } } }} _ */
    event: async ({ event }) => {
      const memory =
        event?.type === "session.idle" && memories.get(event.properties?.sessionID ?? "")
      if (memory) memory.messages = null
    },

    "experimental.chat.messages.transform": once((_, /** @type {Request} */ { messages }) => {
      memoryOf(messages[0].info.sessionID).noteRequest(messages)
    }),

    "experimental.session.compacting": once((input) => tell("compacting", input)),

    "chat.message": once(async (input, /** @type {{ parts: Part[] }} */ { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (!typed.length) return
      const prompt = typed.map((part) => part.text).join("\n")
      const { note } = await tell("prompt", input, { prompt, messageID: typed[0].messageID })
      if (typeof note !== "string") return
      const { id, sessionID, messageID } = parts[parts.length - 1]
      parts.push({ id: `${id}c`, sessionID, messageID, type: "text", text: note, synthetic: true })
    }),

    "tool.execute.after": once(async (input, /** @type {Result} */ result) => {
      const memory = memoryOf(input.sessionID)
      // An MCP server's result is still in blocks.
      const blocks = result.content?.filter((block) => block.type === "text")
      const { exit, outputPath } = result.metadata ?? {}
      const agent = memory.messages?.findLast(({ info }) => info.role === "user")?.info.agent ?? ""
      try {
        const reply = await tell("tool", input, {
          ...{ tool: input.tool, callID: input.callID, args: input.args, exit, outputPath },
          ...(blocks ? { blocks: blocks.map((block) => block.text) } : { output: result.output }),
          stretch: memory.currentStretch(),
          altered: memory.altered,
          permissions: [config?.permission, config?.agent?.[agent]?.permission],
        })
        if (typeof reply.output === "string") result.output = reply.output
        for (const [at, block] of blocks?.entries() ?? [])
          block.text = reply.blocks?.[at] ?? block.text
      } finally {
        if (REMEMBERED_TOOLS.includes(input.tool)) memory.given.set(input.callID, result.output)
      }
    }),
  }
}
