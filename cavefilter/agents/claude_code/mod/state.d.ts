// What the mod keeps in a conversation's transcript. The client wants it declared.

/** What a conversation does about its fixed prompt. */
export interface CavefilterPlan {
  /** Tools that may be deferred, until the first request is built. */
  deferrable: string[]
  deferred: string[]
  /** Deferred tools that the model has since loaded. */
  loaded: string[]
  /** What Read's description says about line numbers. If empty, every line keeps its number. */
  sentence: string
}

declare module "claude-code" {
  interface PluginState {
    cavefilter: { plan: CavefilterPlan }
  }
}
