import { constants } from 'node:fs'
import type { PathLike } from 'node:fs'
import { mkdir, open, readFile, readdir, readlink, realpath, rename, rmdir, unlink, writeFile } from 'node:fs/promises'
import { basename, dirname, resolve } from 'node:path'
import type { SandboxFs } from '@tanstack/ai-sandbox'

const { O_CREAT, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_TRUNC, O_WRONLY } = constants
const O_PATH = 0o10000000
// A FIFO must not hold up the host.
const READING = O_NONBLOCK
const WRITING = O_NONBLOCK | O_WRONLY | O_CREAT | O_TRUNC

const isWithin = (path: string, folder: string): boolean => path === folder || path.startsWith(`${folder}/`)

/** For `catch`: an error with this code leads to `instead`. */
const on = (code: string, instead?: () => Promise<void>) => (error: unknown) => {
  if ((error as NodeJS.ErrnoException).code !== code) throw error
  return instead?.()
}

/**
 * `fs` for a sandbox that is the folder `root` of this machine. Its commands can swap a link in at any moment, to have the
 * host read or write another sandbox's files. So each file is opened first, checked, and then used by its descriptor.
 */
export function localFiles(root: string): SandboxFs {
  function placeOf(path: string): string {
    const place = resolve(root, path.replace(/^\/(?:workspace(?:\/|$))?/, ''))
    if (!isWithin(place, root)) throw new Error(`withExecgate: ${path} lies outside the sandbox`)
    return place
  }

  async function withFile<T>(place: PathLike, flags: number, use: (name: string) => Promise<T>): Promise<T> {
    const file = await open(place, O_PATH | flags)
    try {
      const name = `/proc/self/fd/${String(file.fd)}`
      if (isWithin(await readlink(name), await realpath(root))) return await use(name)
      throw new Error(`withExecgate: ${place.toString()} leads out of the sandbox by a link`)
    } finally {
      await file.close()
    }
  }

  /** For a call that does not follow a link in the last place. */
  const withEntry = <T>(place: string, use: (name: string) => Promise<T>): Promise<T> =>
    place === root ? use(root) : withFile(dirname(place), O_DIRECTORY, (folder) => use(`${folder}/${basename(place)}`))

  async function makeFolder(place: string): Promise<void> {
    if (place !== root) await makeFolder(dirname(place))
    await withEntry(place, (name) => mkdir(name, { recursive: place === root })).catch(on('EEXIST'))
  }

  async function removeEntry(name: PathLike): Promise<void> {
    const removeFolder = () =>
      withFile(name, O_DIRECTORY | O_NOFOLLOW, async (folder) => {
        for (const entry of await readdir(folder, { encoding: 'buffer' }))
          await removeEntry(Buffer.concat([Buffer.from(`${folder}/`), entry]))
        await rmdir(name)
      })
    await unlink(name).catch(on('EISDIR', removeFolder)).catch(on('ENOENT'))
  }

  const read = async (path: string) => withFile(placeOf(path), 0, (name) => readFile(name, { flag: READING }))
  return {
    read: async (path) => (await read(path)).toString(),
    readBytes: async (path) => new Uint8Array(await read(path)),
    async write(path, data) {
      const place = placeOf(path)
      await makeFolder(place === root ? root : dirname(place))
      await withEntry(place, (name) => writeFile(name, data, { flag: WRITING | O_NOFOLLOW })).catch(
        on('ELOOP', () => withFile(place, 0, (name) => writeFile(name, data, { flag: WRITING }))),
      )
    },
    async list(path) {
      const entries = await withFile(placeOf(path), O_DIRECTORY, (name) => readdir(name, { withFileTypes: true }))
      return entries.map((entry) => ({
        name: entry.name,
        path: `${path.replace(/\/$/, '')}/${entry.name}`,
        type: entry.isDirectory() ? 'dir' : 'file',
      }))
    },
    async mkdir(path) {
      await makeFolder(placeOf(path))
      await withFile(placeOf(path), O_DIRECTORY, () => Promise.resolve())
    },
    remove: async (path) => withEntry(placeOf(path), removeEntry).catch(on('ENOENT')),
    rename: async (from, to) =>
      withEntry(placeOf(from), (source) => withEntry(placeOf(to), (target) => rename(source, target))),
    exists: async (path) => withFile(placeOf(path), 0, () => Promise.resolve(true)).catch(() => false),
  }
}
