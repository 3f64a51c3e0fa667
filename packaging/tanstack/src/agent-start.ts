import { basename } from 'node:path'
import { AGENTS } from './rules.js'
import type { Session } from './session.js'
import { line, QUOTED, WORD, wordsOf } from './shell.js'

const PROGRAMS = [...AGENTS.values()].map(({ program }) => program).join('|')
const AGENT_PATH = new RegExp(String.raw`^(?:/(?:[\w@+.-]+/)*)?(?:${PROGRAMS})$`)
// A shell expands nothing in such a line, and starts one program.
const PLAIN_LINE = new RegExp(`^(${WORD}(?: +${WORD})*)( < ${QUOTED})?$`)
const CLAUDE_RUNNER = /^tanstack-claude-run-[\w.-]+\.mjs$/
const TOOLS_THAT_EXECGATE_JUDGES = 'Bash,Write,Edit,MultiEdit,NotebookEdit,WebFetch'

export interface Bridge {
  url: string
  /** Where the bridge has TanStack's permission prompt: the headers that it takes. */
  promptHeaders?: Record<string, string>
}

export interface AgentStart {
  text: string
  /** False for a wrapper of the user's, which is judged like any command. */
  isKnown: boolean
  bridge?: Bridge
}

const valueOf = (argv: string[], flag: string): string | undefined =>
  argv.includes(flag) ? argv[argv.lastIndexOf(flag) + 1] : undefined

/** What TanStack's runner would start. It lies in the workspace, so it is not run. */
function behindRunner([program, runner = '', argvFile = '', schemaFile = '']: string[], written: Session['written']) {
  const text = program === 'node' && CLAUDE_RUNNER.test(runner) ? written.get(argvFile) : undefined
  if (text === undefined) return undefined
  return (JSON.parse(text) as string[]).map((word) =>
    word === '__TANSTACK_SCHEMA__' ? (written.get(schemaFile) ?? word) : word,
  )
}

function claudeStart(argv: string[], written: Session['written']): [string[], Bridge?] {
  const settings = written.get(basename(valueOf(argv, '--mcp-config') ?? ''))
  type Settings = { mcpServers?: Record<string, { url: string; headers: Record<string, string> }> }
  const [server] = Object.values((JSON.parse(settings ?? '{}') as Settings).mcpServers ?? {})
  if (!server) return [argv]
  if (!argv.includes('--permission-prompt-tool') || valueOf(argv, '--permission-mode') === 'plan') {
    return [argv, { url: server.url }]
  }
  // Or TanStack would ask about the model's text, and then execgate about what that starts.
  return [[...argv, '--allowedTools', TOOLS_THAT_EXECGATE_JUDGES], { url: server.url, promptHeaders: server.headers }]
}

/** Codex's own sandbox cannot start inside execgate's, and nobody can answer its own questions. */
function codexStart(argv: string[], policy: Session['policy']): [string[], Bridge?] {
  if (valueOf(argv, '--sandbox') === 'read-only' && (policy?.capabilities?.fileWrite ?? policy?.default) !== 'deny') {
    throw new Error('withExecgate: for a "read-only" Codex, deny fileWrite in the policy.')
  }
  let bridge: Bridge | undefined
  const changed = argv.map((word, index) => {
    if (argv[index - 1] === '--sandbox') return 'danger-full-access'
    if (argv[index - 1] !== '--config') return word
    const url = /^mcp_servers\.tanstack\.url="(.*)"$/.exec(word)?.[1]
    if (url !== undefined) bridge = { url }
    return word.startsWith('approval_policy=') ? 'approval_policy="never"' : word
  })
  return [changed, bridge]
}

/** For a spawned line that only starts an agent: the line to run in its place, and the tool bridge that it names. */
export function agentStart(command: string, { written, policy }: Session): AgentStart | undefined {
  const [, words, redirection = ''] = PLAIN_LINE.exec(command) ?? []
  if (words === undefined) return undefined
  const given = wordsOf(words)
  const behind = behindRunner(given, written)
  const argv = behind ?? given
  const isKnown = AGENT_PATH.test(argv[0] ?? '')
  if (!isKnown && !behind) return undefined
  const [changed, bridge] = basename(argv[0] ?? '') === 'codex' ? codexStart(argv, policy) : claudeStart(argv, written)
  return { text: line(changed) + redirection, isKnown, bridge }
}
