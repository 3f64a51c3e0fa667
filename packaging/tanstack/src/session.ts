import type { SandboxHandle, SandboxPolicy } from '@tanstack/ai-sandbox'
import type { Installation } from './installation.js'
import type { ApprovalRequestedEvent, ExecgateOptions } from './options.js'

/** One call of an adapter from `guardAdapter`. */
export interface Turn {
  threadId: string
  runId: string
  /** The client's answers so far, by `approvalId`. */
  approvals?: ReadonlyMap<string, boolean>
  bridgeUrl?: string
  /** Puts a question into the run's stream. */
  show: (question: ApprovalRequestedEvent['value']) => void
}

/** What the parts of one guarded handle share. */
export interface Session {
  /** The provider's own, unguarded. */
  handle: SandboxHandle
  installation: Installation
  options: ExecgateOptions
  policy?: SandboxPolicy
  /** TanStack's files for an agent's start, by name, as the host wrote them. The agent can change the real ones. */
  written: Map<string, string>
  isSetup: (how: 'exec' | 'spawn', command: string) => boolean
  turn?: Turn
}

/** By the guarded handle. */
export const sessions = new WeakMap<SandboxHandle, Session>()
