import { lstat, realpath } from 'node:fs/promises'
import { basename, dirname, join, resolve } from 'node:path'
import type { SandboxFs } from '@tanstack/ai-sandbox'

const START_FILE = /^\.?tanstack-(?:claude-argv|mcp-bridge|output-schema)-.*\.json$/

/** Where a path leads, whether or not it exists. Undefined behind a dangling link. */
async function leadsTo(path: string): Promise<string | undefined> {
  const real = await realpath(path).catch(() => undefined)
  if (real !== undefined || (await lstat(path).catch(() => undefined))) return real
  const folder = await leadsTo(dirname(path))
  return folder && join(folder, basename(path))
}

/**
 * The provider's `fs`, which notes TanStack's start files in `written`. Where the sandbox is the folder `localRoot` of
 * this machine, it refuses the links by which an agent would have the host read or write another sandbox's files.
 */
export function hostFiles(fs: SandboxFs, written: Map<string, string>, localRoot?: string): SandboxFs {
  async function checked(path: string, follows: 'all' | 'folders' = 'all'): Promise<string> {
    if (localRoot === undefined) return path
    const place = resolve(localRoot, path.replace(/^\/(?:workspace(?:\/|$))?/, ''))
    const root = await realpath(localRoot).catch(() => undefined)
    // The provider refuses, or makes the folder again.
    if (root === undefined) return path
    const real = await leadsTo(follows === 'all' || place === localRoot ? place : dirname(place))
    if (real === root || real?.startsWith(`${root}/`)) return path
    throw new Error(`withExecgate: ${path} leads out of the sandbox, or nowhere, by a link`)
  }

  return {
    ...fs,
    read: async (path) => fs.read(await checked(path)),
    readBytes: async (path) => fs.readBytes(await checked(path)),
    list: async (path) => fs.list(await checked(path)),
    mkdir: async (path) => fs.mkdir(await checked(path)),
    exists: async (path) => fs.exists(await checked(path, 'folders')),
    rename: async (from, to) => fs.rename(await checked(from, 'folders'), await checked(to, 'folders')),
    async write(path, data) {
      await fs.write(await checked(path), data)
      if (typeof data === 'string' && START_FILE.test(basename(path))) written.set(basename(path), data)
    },
    async remove(path) {
      written.delete(basename(path))
      await fs.remove(await checked(path, 'folders'))
    },
  }
}
