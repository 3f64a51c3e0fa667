import { basename } from 'node:path'
import type { SandboxFs } from '@tanstack/ai-sandbox'

const START_FILE = /^\.?tanstack-(?:claude-argv|mcp-bridge|output-schema)-.*\.json$/

/** The same `fs`, which also notes TanStack's start files in `written`. */
export function hostFiles(fs: SandboxFs, written: Map<string, string>): SandboxFs {
  return {
    ...fs,
    async write(path, data) {
      await fs.write(path, data)
      if (typeof data === 'string' && START_FILE.test(basename(path))) written.set(basename(path), data)
    },
    async remove(path) {
      written.delete(basename(path))
      await fs.remove(path)
    },
  }
}
