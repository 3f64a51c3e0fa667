import { createHash } from 'node:crypto'
import type { SandboxHandle } from '@tanstack/ai-sandbox'
import type { SandboxRules } from './rules.js'
import { quote, runUnguarded } from './shell.js'

/** Real paths inside one sandbox. */
export interface Installation {
  executable: string
  /** The adapter's part of execgate's state folder, which no guarded command can read or change. */
  folder: string
}

export async function findInstallation(handle: SandboxHandle, name: string): Promise<Installation> {
  const script = `
    command -v ${quote(name)} || { echo ${quote(`${name} is not installed in the sandbox`)} >&2; exit 1; }
    umask 077
    folder="\${XDG_STATE_HOME:-$HOME/.local/state}/execgate/tanstack"
    mkdir -p "$folder" || { echo 'set XDG_STATE_HOME to a writable folder in the sandbox' >&2; exit 1; }
    printf '%s' "$folder"`
  const [executable = '', folder = ''] = (await runUnguarded(handle, `sh -c ${quote(script)}`)).split('\n')
  if (!executable.startsWith('/') || !folder.startsWith('/')) {
    throw new Error(`withExecgate: ${executable} and ${folder} must be absolute paths`)
  }
  return { executable, folder }
}

/** The start of the paths of one sandbox's own files. Sandboxes on one machine share the folder. */
export const ownPlace = (handle: SandboxHandle, { folder }: Installation): string =>
  `${folder}/${createHash('sha256').update(handle.id).digest('hex')}`

const rulesFile = (handle: SandboxHandle, installation: Installation): string =>
  quote(`${ownPlace(handle, installation)}.json`)

export async function saveRules(handle: SandboxHandle, installation: Installation, rules: SandboxRules): Promise<void> {
  const file = rulesFile(handle, installation)
  const text = JSON.stringify({ version: 1, rules })
  await runUnguarded(handle, `printf '%s' ${quote(text)} > ${file}.$$ && mv ${file}.$$ ${file}`)
}

export async function loadRules(handle: SandboxHandle, installation: Installation): Promise<SandboxRules | undefined> {
  const file = rulesFile(handle, installation)
  const text = await runUnguarded(handle, `[ ! -e ${file} ] || cat ${file}`)
  if (text === '') return undefined
  const record = JSON.parse(text) as { version: number; rules: SandboxRules }
  if (record.version !== 1) throw new Error(`withExecgate: a later release wrote ${file}`)
  return record.rules
}
