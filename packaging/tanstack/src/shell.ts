import type { SandboxHandle } from '@tanstack/ai-sandbox'

export const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

export const line = (words: string[]): string => words.map(quote).join(' ')

/** The source of a pattern for what `quote` gives. */
export const QUOTED = String.raw`'[^']*'(?:\\''[^']*')*`
/** The same for any word in which a shell expands nothing. */
export const WORD = String.raw`(?:[\w@%+=:,./-]|'[^']*'|\\')+`

/** The words of a line that holds only such words. */
export const wordsOf = (text: string): string[] =>
  (text.match(new RegExp(WORD, 'g')) ?? []).map((word) =>
    word.replace(/'([^']*)'|\\'/g, (_, quoted?: string) => quoted ?? "'"),
  )

/** Runs the adapter's own line in the sandbox, outside execgate, and gives its output. */
export async function runUnguarded(handle: SandboxHandle, command: string, cwd?: string): Promise<string> {
  const result = await handle.process.exec(command, cwd === undefined ? {} : { cwd })
  if (result.exitCode !== 0) throw new Error(`withExecgate: ${result.stderr.trim() || result.stdout.trim()}`)
  return result.stdout
}
