import { resolve } from 'node:path'
import { createExecBackedGit } from '@tanstack/ai-sandbox'
import type { SandboxHandle } from '@tanstack/ai-sandbox'
import { guardedProcess } from './guarded-process.js'
import { hostFiles } from './host-files.js'
import { findInstallation, loadRules, saveRules } from './installation.js'
import type { Installation } from './installation.js'
import { localFiles } from './local-files.js'
import type { ExecgateOptions } from './options.js'
import { policyFlags } from './rules.js'
import type { SandboxRules } from './rules.js'
import { sessions } from './session.js'
import type { Session } from './session.js'
import { setupRecogniser } from './setup.js'
import type { Setup } from './setup.js'
import { line, runUnguarded } from './shell.js'

const EXECGATE_FAILED = 125

async function guard(
  handle: SandboxHandle,
  installation: Installation,
  rules: SandboxRules,
  options: ExecgateOptions,
  setup?: Setup,
): Promise<SandboxHandle> {
  const workspace = (await runUnguarded(handle, 'pwd -P', rules.workspaceRoot)).replace(/\n$/, '')
  const flags = [...policyFlags(rules, options), '--workspace', workspace]
  const lint = await handle.process.exec(line([installation.executable, 'policy', 'lint', ...flags]))
  if (lint.exitCode >= EXECGATE_FAILED) throw new Error(`withExecgate: ${lint.stderr.trim()}`)

  const isLocal = handle.provider === 'local-process'
  const session: Session = {
    handle,
    installation,
    options,
    policy: rules.policy,
    written: new Map(),
    isSetup: setupRecogniser(setup),
  }
  const process = guardedProcess(session, isLocal ? [...flags, '--neighbours'] : flags)
  const fork = handle.fork?.bind(handle)
  const guarded: SandboxHandle = {
    id: handle.id,
    provider: handle.provider,
    workspaceRoot: handle.workspaceRoot,
    capabilities: { ...handle.capabilities, networkPolicy: true },
    fs: hostFiles(isLocal ? localFiles(resolve(handle.id)) : handle.fs, session.written),
    ports: handle.ports,
    env: handle.env,
    process,
    // git runs hooks and settings that the agent may have written. A new clone has none, and needs its token.
    git: { ...createExecBackedGit(process, workspace), clone: (input) => handle.git.clone(input) },
    snapshot: handle.snapshot?.bind(handle),
    fork: fork && (async () => guardNew(await fork(), rules, options)),
    destroy: () => handle.destroy(),
  }
  sessions.set(guarded, session)
  return guarded
}

/** A new sandbox that cannot be guarded is destroyed. */
export async function guardNew(
  handle: SandboxHandle,
  rules: SandboxRules,
  options: ExecgateOptions,
  setup?: Setup,
): Promise<SandboxHandle> {
  try {
    const installation = await findInstallation(handle, options.executable ?? 'execgate')
    const guarded = await guard(handle, installation, rules, options, setup)
    await saveRules(handle, installation, rules)
    return guarded
  } catch (error) {
    await handle.destroy().catch(() => undefined)
    throw error
  }
}

export async function guardResumed(handle: SandboxHandle, options: ExecgateOptions): Promise<SandboxHandle> {
  const installation = await findInstallation(handle, options.executable ?? 'execgate')
  const saved = await loadRules(handle, installation)
  if (!saved && !options.policy) {
    throw new Error(`withExecgate: the policy of the sandbox ${handle.id} is unknown. Pass it as the option "policy".`)
  }
  const policy = options.policy ?? saved?.policy
  const adapterName = options.adapterName ?? saved?.adapterName
  return guard(handle, installation, { ...saved, policy, adapterName }, options)
}
