import { randomBytes } from 'node:crypto'
import type { ProcessOptions, SandboxProcess } from '@tanstack/ai-sandbox'
import { agentStart } from './agent-start.js'
import { answererFor } from './answers.js'
import { ApprovalRelay } from './approvals.js'
import { isChore, rootCommand } from './command-line.js'
import { ownPlace } from './installation.js'
import { Journals } from './journal.js'
import type { Session } from './session.js'
import { line } from './shell.js'

interface Prepared {
  text: string
  processOptions?: ProcessOptions
  relay?: ApprovalRelay
}

function bridgeFlags(url: string | undefined): string[] {
  if (url === undefined) return []
  const { hostname, port, protocol } = new URL(url)
  return ['--bridge', `${hostname}:${port || (protocol === 'https:' ? '443' : '80')}`]
}

/** Makes each command one `execgate run` with these flags. */
export function guardedProcess(session: Session, flags: string[]): SandboxProcess {
  const { handle, installation, options } = session
  const journals = new Journals(options.journalDir ?? '/tmp/tanstack-runs', `${ownPlace(handle, installation)}.runs`)

  function prepare(how: 'exec' | 'spawn', asked: string, given?: ProcessOptions): Prepared {
    const journal = how === 'spawn' ? journals.writer(asked) : undefined
    const command = journal?.command ?? asked
    const agent = how === 'spawn' ? agentStart(command, session) : undefined
    const kind = agent?.isKnown ? 'agent' : how === 'exec' && isChore(command) ? 'chore' : 'other'
    const { text, env } = rootCommand(agent?.text ?? command, kind, given?.env)
    const answerer = answererFor(session, {
      isSetup: session.isSetup(how, asked),
      isChore: kind === 'chore',
      bridge: agent?.bridge,
    })

    const run = [installation.executable, 'run', '--no-prompt', ...flags, ...(options.flags ?? [])]
    if (how === 'spawn') run.push(...bridgeFlags(session.turn?.bridgeUrl ?? agent?.bridge?.url))
    // The file watcher alone is a run a second.
    if (!agent && !run.some((word) => word.startsWith('--snapshots'))) run.push('--snapshots', 'off')
    const timeout = options.askTimeoutSeconds ?? (options.onApprovalRequested ? 600 : answerer && 30)
    if (timeout !== undefined) run.push('--ask-timeout', String(timeout))
    const control = `${installation.folder}/${randomBytes(6).toString('hex')}`
    if (answerer) run.push('--control', control)
    // With `exec`, a signal for the provider's shell reaches execgate.
    const guarded = `exec ${line(run)} -- ${text}`
    return {
      text: journal?.around(guarded) ?? guarded,
      processOptions: { ...given, env },
      relay: answerer && new ApprovalRelay(handle, installation.executable, control, answerer),
    }
  }

  return {
    async exec(command, given) {
      const reader = journals.reader(command)
      if (reader !== undefined) {
        const result = await handle.process.exec(reader, { signal: given?.signal })
        return { ...result, stdout: journals.asExpected(result.stdout) }
      }
      const { text, processOptions, relay } = prepare('exec', command, given)
      try {
        return await handle.process.exec(text, processOptions)
      } finally {
        relay?.stop()
      }
    },
    async spawn(command, given) {
      const reader = journals.reader(command)
      if (reader !== undefined) return handle.process.spawn(reader, { signal: given?.signal })
      const { text, processOptions, relay } = prepare('spawn', command, given)
      const finish = () => relay?.stop()
      try {
        const child = await handle.process.spawn(text, processOptions)
        // Some providers miss an exit that comes before `wait`, so there is one wait, from the start.
        const exit = child.wait()
        exit.then(finish, finish)
        const { pid, stdin, stdout, stderr } = child
        return { pid, stdin, stdout, stderr, wait: () => exit, kill: (signal) => child.kill(signal) }
      } catch (error) {
        finish()
        throw error
      }
    },
  }
}
