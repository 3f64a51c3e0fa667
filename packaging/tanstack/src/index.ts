import { isDeepStrictEqual } from 'node:util'
import type { SandboxCreateInput, SandboxHandle, SandboxProvider } from '@tanstack/ai-sandbox'
import { guardNew, guardResumed } from './guarded-handle.js'
import type { ExecgateOptions } from './options.js'
import { policyFlags } from './rules.js'
import type { SandboxRules } from './rules.js'

export { guardAdapter } from './turn.js'
export type {
  ApprovalAnswer,
  ApprovalContext,
  ApprovalHandler,
  ApprovalRequestedEvent,
  ExecgateOptions,
} from './options.js'

/** Only later releases of TanStack AI pass `adapterName`. */
type NewSandboxInput = Pick<SandboxCreateInput, 'policy' | 'workspace'> & { adapterName?: string }

/** Runs every command of the provider's sandboxes under execgate, with the policy given to `defineSandbox`. */
export function withExecgate(provider: SandboxProvider, options: ExecgateOptions = {}): SandboxProvider {
  async function make(input: NewSandboxInput, makeUnguarded: () => Promise<SandboxHandle>, needsSetup = true) {
    if (input.policy && options.policy && !isDeepStrictEqual(input.policy, options.policy)) {
      throw new Error('withExecgate: its "policy" differs from the one given to defineSandbox')
    }
    const rules: SandboxRules = {
      policy: input.policy ?? options.policy,
      scripts: input.workspace?.scripts,
      adapterName: options.adapterName ?? input.adapterName,
      workspaceRoot: input.workspace?.root,
    }
    // An empty allow list throws here, before there is a sandbox to pay for.
    policyFlags(rules, options)
    return guardNew(await makeUnguarded(), rules, options, needsSetup ? input.workspace?.setup : undefined)
  }

  const restore = provider.restoreSnapshot?.bind(provider)
  return {
    name: provider.name,
    capabilities: () => ({ ...provider.capabilities(), networkPolicy: true }),
    create: (input) => make(input, () => provider.create(input)),
    restoreSnapshot: restore && ((input) => make(input, () => restore(input), false)),
    async resume(input) {
      const handle = await provider.resume(input)
      return handle && guardResumed(handle, options)
    },
    destroy: (input) => provider.destroy(input),
  }
}
