import { QUOTED, quote } from './shell.js'

// Only lines in which a shell expands nothing and starts one program.
const TANSTACK_CHORE = new RegExp(
  `^(?:${[
    String.raw`find \. -type f(?: -not -path ${QUOTED})* +-printf '%T@\\t%s\\t%p\\n'`,
    'git rev-parse HEAD',
    `git check-ignore -q -- ${QUOTED}`,
    `git show '[0-9a-f]+':${QUOTED}`,
    `git diff '[0-9a-f]+' -- ${QUOTED}`,
    `git -C ${QUOTED} diff`,
    String.raw`ln -s 'AGENTS\.md' '\w+\.md'`,
  ].join('|')})$`,
)

// These steer execgate or the shell before it, and TanStack hands on what a set-up command has exported.
const STEERING_VARIABLE = /^(?:PATH|HOME|ENV|SHELLOPTS|PS4|GCONV_PATH|(?:XDG|EXECGATE|LD|BASH)_.*)$/s

export const isChore = (command: string): boolean => TANSTACK_CHORE.test(command)

export interface RootCommand {
  /** What follows `execgate run ... --`. */
  text: string
  /** The variables that may be set before execgate starts. */
  env: Record<string, string>
}

/**
 * The agent, and the chores that TanStack does by itself, become execgate's root command, to which `default`
 * does not apply. Any other line goes to a shell, so that all of it is judged.
 */
export function rootCommand(
  command: string,
  kind: 'agent' | 'chore' | 'other',
  env: Record<string, string> = {},
): RootCommand {
  // An earlier run's private folder is gone, and its placeholder must not take a real secret's place.
  const entries = Object.entries(env).filter(([name, value]) => name !== 'TMPDIR' && value !== 'proxy-managed')
  const inside = entries.filter(([name]) => STEERING_VARIABLE.test(name) && /^\w+$/.test(name))
  const outside = Object.fromEntries(entries.filter(([name]) => !STEERING_VARIABLE.test(name)))
  if (kind !== 'other') return { text: command, env: kind === 'agent' ? Object.fromEntries(entries) : outside }
  const exports = inside.map(([name, value]) => `export ${name}=${quote(value)}; `)
  return { text: `/bin/sh -c ${quote(exports.join('') + command)}`, env: outside }
}
