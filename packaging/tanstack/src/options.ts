import type { SandboxPolicy } from '@tanstack/ai-sandbox'

export interface ApprovalRequestedEvent {
  type: 'CUSTOM'
  name: 'approval-requested'
  value: {
    approvalId: string
    title: string
    kind: 'command' | 'network' | 'http' | 'fileWrite'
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

export interface ApprovalContext {
  sandboxId: string
  /** Aborts if the question closes unanswered. */
  signal: AbortSignal
  /** Whether one of the workspace's set-up commands asks. No client is there then. */
  isSetup: boolean
  /** While an adapter from `guardAdapter` runs. */
  threadId?: string
  runId?: string
}

/** The action stays parked until this settles, and a throw rejects it. */
export type ApprovalHandler = (
  event: ApprovalRequestedEvent,
  context: ApprovalContext,
) => boolean | ApprovalAnswer | Promise<boolean | ApprovalAnswer>

export interface ExecgateOptions {
  /** `claude-code`, `codex`, `grok-build`, `gemini` or `opencode`, where TanStack does not pass the name on. */
  adapterName?: string
  allowNetwork?: string[]
  denyNetwork?: string[]
  onApprovalRequested?: ApprovalHandler
  /** Says yes to the questions of the workspace's set-up commands, but not to an organisation's. */
  approveSetup?: boolean
  /** How long a question waits. Default: 600 with `onApprovalRequested`, and 30 without. */
  askTimeoutSeconds?: number
  /** Also guards resumed sandboxes, in place of the policy that they were created with. */
  policy?: SandboxPolicy
  /** execgate's name or path inside the sandbox. */
  executable?: string
  /** The folder that durable runs are told to keep their journals in, if it is not `/tmp/tanstack-runs`. */
  journalDir?: string
  /** More options for `execgate run`, such as `['--env', 'NPM_TOKEN']`. */
  flags?: string[]
}
