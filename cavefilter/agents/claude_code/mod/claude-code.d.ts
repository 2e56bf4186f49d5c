// The parts of Claude Code's mod API that register.js uses, and the mod's own records.
// The client tests check them against the real client.

import type { CavefilterPlan as Plan } from "./state"

export type { Plan }

// biome-ignore lint/suspicious/noExplicitAny: events and messages are open-ended
export type Json = Record<string, any>

export interface Block {
  type: string
  text?: string | undefined
  id?: string
  name?: string
  input?: Json
  tool_name?: string
  tool_use_id?: string
  is_error?: boolean
  content?: string | Block[] | undefined
}

export interface Call {
  tool_name: string
  tool_input: Json | undefined
  model: string
  agent_id: string
  has_run?: boolean
  tool_response?: Json
}

export interface Mod {
  name: string
  tier: string
  events: string[]
  is_behind?: boolean
}

export interface Api {
  agent: { list(): Promise<{ id: string; type: string }[]> }
  clock: { after(ms: number, run: () => void): { cancel(): void } }
  command: { register(spec: Json): Promise<unknown> }
  env: {
    get(name: string): Promise<string | undefined>
    set(name: string, value: string | undefined): Promise<unknown>
  }
  fs: { read(path: string): Promise<string>; exists(path: string): Promise<boolean> }
  plugin: { name: string; root: string }
  process: {
    hookEnv(): Promise<Record<string, string>>
    open(child: { argv: string[]; env: Json; cwd: string }): Promise<{ token: string }>
    send(input: { token: string; text: string }): Promise<unknown>
    read(child: { token: string }): Promise<{ exit?: Json; stream?: string; text?: string }>
    signal(child: { token: string; signal: string }): Promise<unknown>
    close(child: { token: string }): Promise<unknown>
  }
  session: {
    id(): Promise<string>
    cwd(): Promise<string>
    model(): Promise<string>
    version(): Promise<{ version: string }>
    info(): Promise<{ transcriptPath: string; promptId?: string; agentType?: string }>
    messages(): Promise<{ role: string }[]>
    usage(): Promise<Json>
  }
  state: {
    get(ref: { plugin: "engine"; key: "mode" }): Promise<{ value?: string }>
    get(ref: { plugin: "cavefilter"; key: "plan" }): Promise<{ value?: Plan }>
    set(ref: { plugin: "cavefilter"; key: "plan" }, value: Plan, options: Json): Promise<unknown>
  }
  tool: {
    list(): Promise<{ name: string }[]>
    check(call: { tool: string; input: Json }): Promise<Json>
  }
  ui: { log(line: string): void; resolve(event: Json): { Box: unknown; Text: unknown } }
}

interface Next {
  (event: Json): Promise<Json>
  origin: { plugin: string; tier: string }
  trace: { plugin: string; tier: string }[]
}

type Hook = ($: Api, event: Json, next: Next) => unknown

export interface On {
  (event: string, hook: Hook): void
  (event: string, matcher: Json, hook: Hook): void
}

declare global {
  function h(element: unknown, props: Json | null, ...children: unknown[]): unknown
}
