import type { WorkspaceDefinition } from '@tanstack/ai-sandbox'
import type { Session } from './session.js'

export type Setup = WorkspaceDefinition['setup']

// Where a shell cannot be written to, each serial step is a call of its own, with a tail that reports its state.
const STEP_WITH_TAIL = /^(.*)\n__bssh_rc=\$\?\n(?:printf '[%\\ns ]+' '\w+'(?: "\$__bssh_rc")?\n|pwd\n)+export -p$/s

/** Knows the calls by which TanStack sets a new sandbox up, each once. */
export function setupRecogniser(setup: Setup): Session['isSetup'] {
  let serial: string[] = []
  const parallel: string[] = []
  if (typeof setup === 'function') {
    setup({ serial: (command) => serial.push(command), parallel: (commands) => parallel.push(...commands) })
  } else {
    serial = [...(setup ?? [])]
  }
  let shellIsDue = serial.length + parallel.length > 0
  const take = (list: string[], command: string) =>
    list.includes(command) && list.splice(list.indexOf(command), 1).length > 0

  return (how, command) => {
    const mayBeShell = shellIsDue
    if (how === 'spawn') {
      shellIsDue = false
      if (mayBeShell && command === 'sh') serial = []
      return mayBeShell && command === 'sh'
    }
    const step = STEP_WITH_TAIL.exec(command)
    if (step) shellIsDue = false
    return step ? take(serial, step[1] ?? '') : take(parallel, command)
  }
}
