import { evaluateCommand } from '@tanstack/ai-sandbox'
import type { PermissionToolResult } from '@tanstack/ai-sandbox'
import type { Bridge } from './agent-start.js'
import type { Answerer } from './approvals.js'
import type { ApprovalAnswer, ApprovalRequestedEvent } from './options.js'
import type { Session } from './session.js'

type Question = ApprovalRequestedEvent['value']

const AWAITING_CLIENT = {
  approved: false,
  reason: 'It needs approval. The user has been asked, and can answer once this turn has ended.',
}

/** The call of a Claude Code tool that TanStack would ask the client about in this question's place, if any. */
function asToolCall({ kind, target, chain = [], alwaysOffered }: Question, policy: Session['policy']) {
  // TanStack would say yes to whatever its own reading of the policy allows.
  const asks = (decision = policy?.default ?? 'ask') => decision === 'ask' && alwaysOffered !== false
  if (kind === 'command' && asks(evaluateCommand(target, policy))) {
    return { tool_name: 'Bash', input: { command: target } }
  }
  if (kind === 'fileWrite' && asks(policy?.capabilities?.fileWrite)) return { tool_name: 'Write', input: {} }
  const isFetch = kind === 'network' && chain.length === 1
  return isFetch && asks(policy?.capabilities?.network) ? { tool_name: 'WebFetch', input: {} } : undefined
}

/** TanStack's permission prompt knows the client's answers, and puts a new question into the run's stream. */
async function askTanstack({ url, promptHeaders }: Bridge, call: object, signal: AbortSignal): Promise<ApprovalAnswer> {
  const params = { name: 'approval_prompt', arguments: call }
  const reply = await fetch(url.replace('//host.docker.internal:', '//127.0.0.1:'), {
    method: 'POST',
    headers: { ...promptHeaders, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
    signal,
  })
  // JSON, alone or as the one event of a stream.
  const text = await reply.text()
  const { result } = JSON.parse(text.slice(text.indexOf('{'))) as { result: { content: [{ text: string }] } }
  const { behavior, message } = JSON.parse(result.content[0].text) as PermissionToolResult
  return { approved: behavior === 'allow', reason: message }
}

/** Who answers the questions of one command. Undefined where nobody on the host can. */
export function answererFor(
  session: Session,
  { isSetup, isChore, bridge }: { isSetup: boolean; isChore: boolean; bridge?: Bridge },
): Answerer | undefined {
  const { onApprovalRequested: handler, approveSetup = false } = session.options
  const turn = isChore ? undefined : session.turn
  if (!handler && !turn && !bridge?.promptHeaders && !(isSetup && approveSetup)) return undefined

  return async (event, signal) => {
    const question = event.value
    if (isSetup && approveSetup && question.alwaysOffered !== false) return { approved: true }
    const tanstacksId = `claude-code:${question.kind}:${question.target}`
    const given = turn?.approvals?.get(question.approvalId) ?? turn?.approvals?.get(tanstacksId)
    if (given !== undefined) return { approved: given }
    turn?.show(question)
    if (handler) {
      const context = { sandboxId: session.handle.id, signal, isSetup, threadId: turn?.threadId, runId: turn?.runId }
      const answer = await handler(event, context)
      return typeof answer === 'boolean' ? { approved: answer } : { ...answer }
    }
    if (turn) return AWAITING_CLIENT
    const call = asToolCall(question, session.policy)
    return bridge?.promptHeaders && call && askTanstack(bridge, call, signal)
  }
}
