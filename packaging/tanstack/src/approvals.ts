import { setTimeout as sleep } from 'node:timers/promises'
import type { SandboxHandle } from '@tanstack/ai-sandbox'
import type { ApprovalAnswer, ApprovalHandler, ApprovalRequestedEvent } from './options.js'
import { line, runUnguarded } from './shell.js'

const FIRST_POLL_MILLISECONDS = 50
const LONGEST_POLL_MILLISECONDS = 400

interface OpenQuestion {
  closed: AbortController
  answer?: ApprovalAnswer
}

/**
 * Carries one run's questions to the caller and the answers back. The control socket lies inside the sandbox,
 * and `exec` is the only way in that every provider has.
 */
export class ApprovalRelay {
  private readonly open = new Map<string, OpenQuestion>()
  private readonly ended = new AbortController()
  private pause = new AbortController()

  constructor(
    private readonly handle: SandboxHandle,
    private readonly executable: string,
    private readonly control: string,
    private readonly handler: ApprovalHandler,
  ) {
    void this.serve()
  }

  stop(): void {
    this.ended.abort()
    this.pause.abort()
    this.keepOnly([])
  }

  private async serve(): Promise<void> {
    let delay = FIRST_POLL_MILLISECONDS
    for (;;) {
      await sleep(delay, undefined, { signal: this.pause.signal }).catch(() => undefined)
      if (this.ended.signal.aborted) return
      // One question is often followed by the next.
      delay = this.pause.signal.aborted ? FIRST_POLL_MILLISECONDS : Math.min(2 * delay, LONGEST_POLL_MILLISECONDS)
      this.pause = new AbortController()
      try {
        await this.sendAnswers()
        await this.fetchQuestions()
      } catch {
        // The run has not begun to listen or has ended. A question that is never answered times out and is denied.
      }
    }
  }

  private async execgate(subcommand: string, ...words: string[]): Promise<string> {
    return runUnguarded(this.handle, line([this.executable, subcommand, '--control', this.control, ...words]))
  }

  // Between two looks, so that a question that comes again is not taken for the one just answered.
  private async sendAnswers(): Promise<void> {
    for (const [id, { answer }] of this.open) {
      if (!answer) continue
      this.open.delete(id)
      await this.send(id, answer)
    }
  }

  private async send(id: string, { approved, scope = 'once', reason }: ApprovalAnswer): Promise<void> {
    if (!approved) {
      await this.execgate('reject', id, ...(reason ? [`--reason=${reason}`] : []))
      return
    }
    // An approval that execgate refuses, such as "always" under an organisation's ask, must not hang the command.
    await this.execgate('approve', id, '--scope', scope).catch((error: unknown) =>
      this.send(id, { approved: false, reason: String(error) }),
    )
  }

  private async fetchQuestions(): Promise<void> {
    const values = JSON.parse(await this.execgate('pending', '--json')) as ApprovalRequestedEvent['value'][]
    this.ended.signal.throwIfAborted()
    this.keepOnly(values.map((value) => value.approvalId))
    for (const value of values) {
      if (!this.open.has(value.approvalId)) void this.ask({ type: 'CUSTOM', name: 'approval-requested', value })
    }
  }

  private keepOnly(ids: string[]): void {
    for (const [id, { closed }] of this.open) {
      if (ids.includes(id)) continue
      this.open.delete(id)
      closed.abort()
    }
  }

  private async ask(event: ApprovalRequestedEvent): Promise<void> {
    const question: OpenQuestion = { closed: new AbortController() }
    this.open.set(event.value.approvalId, question)
    try {
      const answer = await this.handler(event, { sandboxId: this.handle.id, signal: question.closed.signal })
      question.answer = typeof answer === 'boolean' ? { approved: answer } : { ...answer }
    } catch {
      question.answer = { approved: false, reason: 'the approver failed' }
    }
    this.pause.abort()
  }
}
