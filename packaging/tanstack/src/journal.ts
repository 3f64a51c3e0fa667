import { quote } from './shell.js'

// In these patterns, NUL stands for the journals' folder, since no command can hold one.
const FOLDER = `'\0'`
const FILE = String.raw`'${'\0'}/[\w.-]+\.(?:ndjson|err)'`
const QUIET = '2>/dev/null'
const LAST_LINE = String.raw`printf '\{"__exit":%d,"__nonce":"[0-9a-f]+"\}\\n' "\$\?"`
const WRITER = new RegExp(
  String.raw`^(mkdir -p ${FOLDER} && \{ \( )(.*)( \); ${LAST_LINE}; \} >> ${FILE} 2>> ${FILE})$`,
  's',
)
const READER = new RegExp(
  `^(?:${[
    String.raw`mkdir -p ${FOLDER} ${QUIET}; : >> ${FILE} ${QUIET}; tail -c \+\d+ -f ${FILE} ${QUIET}`,
    String.raw`tail -c [+-]\d+ ${FILE} ${QUIET} \| base64`,
    `test -f ${FILE}`,
    `rm -f ${FILE} ${FILE}`,
    `ls -1 ${FOLDER} ${QUIET}`,
    String.raw`stat -c '%Y %n' ${FOLDER} ${FOLDER}/\* ${QUIET}`,
  ].join('|')})$`,
)

/**
 * A durable run's output goes to a journal, which outlives the host. TanStack would put those of all sandboxes in one
 * folder. Its commands for them run unguarded, on a folder of this sandbox's own that no guarded command can reach.
 */
export class Journals {
  private readonly asked: string

  constructor(
    asked: string,
    private readonly own: string,
  ) {
    this.asked = asked.replace(/\/$/, '')
  }

  /** For a line that starts a command with a journal: that command, and the line around what takes its place. */
  writer(text: string): { command: string; around: (guarded: string) => string } | undefined {
    const [, before, command, after] = WRITER.exec(this.marked(text)) ?? []
    if (before === undefined || command === undefined || after === undefined) return undefined
    return {
      command: withFolder(command, this.asked),
      around: (guarded) => withFolder(before, this.own) + guarded + withFolder(after, this.own),
    }
  }

  /** For a line that reads or removes journals: the line to run. */
  reader(text: string): string | undefined {
    const marked = this.marked(text)
    return READER.test(marked) ? withFolder(marked, this.own) : undefined
  }

  /** A reader's output, with the paths that TanStack expects. */
  asExpected(output: string): string {
    return output.replaceAll(this.own, () => this.asked)
  }

  private marked(text: string): string {
    return text.replaceAll(quote(this.asked).slice(0, -1), `'\0`)
  }
}

const withFolder = (marked: string, folder: string): string =>
  marked.replaceAll(`'\0`, () => quote(folder).slice(0, -1))
