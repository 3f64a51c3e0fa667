import type { SandboxPolicy } from '@tanstack/ai-sandbox'
import type { ExecgateOptions } from './options.js'

/** What TanStack passes to `create` and not to `resume`. */
export interface SandboxRules {
  policy?: SandboxPolicy
  scripts?: Record<string, string>
  adapterName?: string
  workspaceRoot?: string
}

/** The agents that execgate has a profile for, by their adapter's name. */
export const AGENTS = new Map([
  ['claude-code', { program: 'claude', hasModelHost: true }],
  ['codex', { program: 'codex', hasModelHost: true }],
  ['grok-build', { program: 'grok', hasModelHost: true }],
  ['gemini', { program: 'gemini', hasModelHost: true }],
  ['opencode', { program: 'opencode', hasModelHost: false }],
])

/** The options that give execgate the policy, the agent and the hosts. */
export function policyFlags({ policy, scripts, adapterName = '' }: SandboxRules, options: ExecgateOptions): string[] {
  const { allowNetwork = [], denyNetwork = [] } = options
  const agent = AGENTS.get(adapterName)
  const onlyDenies = !policy && allowNetwork.length === 0 && denyNetwork.length > 0
  const hasAllowList = !onlyDenies && (allowNetwork.length > 0 || agent?.hasModelHost === true)
  if (policy && (policy.capabilities?.network ?? policy.default) !== 'allow' && !hasAllowList) {
    throw new Error(
      'withExecgate: the network is "deny" or "ask" and the allow list is empty, so no model can be reached. ' +
        'Pass allowNetwork, or the adapterName of an agent with a model host.',
    )
  }
  return [
    ...(policy ? ['--policy', JSON.stringify({ scripts, ...policy })] : []),
    ...(agent && !onlyDenies ? ['--agent', adapterName] : []),
    ...allowNetwork.flatMap((host) => ['--allow-network', host]),
    ...denyNetwork.flatMap((host) => ['--deny-network', host]),
  ]
}
