import type { SandboxPolicy } from '@tanstack/ai-sandbox'

export interface ApprovalRequestedEvent {
  type: 'CUSTOM'
  name: 'approval-requested'
  value: {
    approvalId: string
    title: string
    kind: 'command' | 'network' | 'fileWrite'
    target: string
    argv?: string[]
    cwd?: string
    /** Null where `default` asks. */
    rule?: string | null
    chain?: string[]
    /** False under an organisation's ask. */
    alwaysOffered?: boolean
  }
}

export interface ApprovalAnswer {
  approved: boolean
  /** Of an approval. `run` lasts for one `exec` or `spawn`. */
  scope?: 'once' | 'run' | 'always' | 'prefix'
  /** Of a rejection; the model sees it. */
  reason?: string
}

/** The action stays parked until this settles, and a throw rejects it. `signal` aborts if the question closes. */
export type ApprovalHandler = (
  event: ApprovalRequestedEvent,
  context: { sandboxId: string; signal: AbortSignal },
) => boolean | ApprovalAnswer | Promise<boolean | ApprovalAnswer>

export interface ExecgateOptions {
  /** `claude-code`, `codex`, `grok-build`, `gemini` or `opencode`, where TanStack does not pass the name on. */
  adapterName?: string
  allowNetwork?: string[]
  denyNetwork?: string[]
  onApprovalRequested?: ApprovalHandler
  /** How long a question waits. Default: 600 with `onApprovalRequested`, and execgate's own limit without. */
  askTimeoutSeconds?: number
  /** Also guards resumed sandboxes, in place of the policy that they were created with. */
  policy?: SandboxPolicy
  /** execgate's name or path inside the sandbox. */
  executable?: string
  /** More options for `execgate run`, such as `['--env', 'NPM_TOKEN']`. */
  flags?: string[]
}
