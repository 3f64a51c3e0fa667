import { toLines } from '@tanstack/ai-sandbox'
import type { SandboxHandle, SpawnHandle } from '@tanstack/ai-sandbox'
import type { ApprovalAnswer, ApprovalRequestedEvent } from './options.js'
import { line, runUnguarded } from './shell.js'

/** Undefined leaves the question to `execgate watch`. */
export type Answerer = (event: ApprovalRequestedEvent, closed: AbortSignal) => Promise<ApprovalAnswer | undefined>

type ControlEvent =
  | ApprovalRequestedEvent
  | { name: 'approval-resolved'; value: { approvalId: string } }
  | { name: 'acknowledged'; value: { error: string } }

/**
 * Carries one run's questions to the caller and the answers back. The control socket lies inside the sandbox, so a
 * second process there joins it to its standard streams.
 */
export class ApprovalRelay {
  private readonly open = new Map<string, AbortController>()
  private readonly unacknowledged: ((error: string) => void)[] = []
  private readonly link: Promise<SpawnHandle>
  private isLinked = true

  constructor(
    private readonly handle: SandboxHandle,
    private readonly executable: string,
    private readonly control: string,
    private readonly answerer: Answerer,
  ) {
    this.link = handle.process.spawn(`exec ${this.execgate('watch', '--json')}`)
    // Without the link, questions time out and are denied.
    void this.serve().catch(() => undefined)
  }

  stop(): void {
    for (const id of this.open.keys()) this.close(id)
    // It ends with its run, unless that was over before it could connect.
    if (this.isLinked) void this.link.then((link) => link.kill()).catch(() => undefined)
  }

  private execgate(subcommand: string, ...words: string[]): string {
    return line([this.executable, subcommand, '--control', this.control, ...words])
  }

  private async serve(): Promise<void> {
    for await (const text of toLines((await this.link).stdout)) {
      const event = JSON.parse(text) as ControlEvent
      if (event.name === 'approval-requested') void this.ask(event).catch(() => undefined)
      if (event.name === 'approval-resolved') this.close(event.value.approvalId)
      if (event.name === 'acknowledged') this.unacknowledged.shift()?.(event.value.error)
    }
    this.isLinked = false
  }

  private close(id: string): void {
    this.open.get(id)?.abort()
    this.open.delete(id)
  }

  private async ask(event: ApprovalRequestedEvent): Promise<void> {
    const id = event.value.approvalId
    const closed = new AbortController()
    this.open.set(id, closed)
    const answer = await this.answerer(event, closed.signal).catch(() => ({
      approved: false,
      reason: 'the approver failed',
    }))
    // A later question may have the same id.
    if (!answer || closed.signal.aborted) return
    this.open.delete(id)
    const error = await this.send(id, answer)
    // An approval that execgate refuses must not hang the command.
    if (error && answer.approved && !this.open.has(id)) await this.send(id, { approved: false, reason: error })
  }

  /** Gives execgate's objection, if it has one. */
  private async send(approvalId: string, { approved, scope = 'once', reason }: ApprovalAnswer): Promise<string> {
    if (!this.handle.capabilities.writableStdin) {
      const command = approved
        ? this.execgate('approve', approvalId, '--scope', scope)
        : this.execgate('reject', approvalId, ...(reason ? [`--reason=${reason}`] : []))
      return runUnguarded(this.handle, command).then(() => '', String)
    }
    const acknowledged = new Promise<string>((resolve) => this.unacknowledged.push(resolve))
    const request = { approvalId, approved, scope, reason, acknowledge: true }
    await (await this.link).stdin.write(`${JSON.stringify(request)}\n`)
    return acknowledged
  }
}
