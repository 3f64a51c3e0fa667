"""What the TanStack adapter adds to a provider's own calls."""
from benchmarks.measure import show
from harness import Sandbox
from tanstack.project import install, script_runner

SCRIPT = """
const asking = { default: 'allow', commands: { ask: ['touch *'] } }
const handles = {
  'local-process alone': await local.create({}),
  'withExecgate': await open(noTouch),
  'withExecgate and an approver': await open(asking, { onApprovalRequested: () => true }),
}
async function medians(command, rounds) {
  const samples = Object.fromEntries(Object.keys(handles).map((name) => [name, []]))
  for (let round = 0; round < rounds; round++) {
    for (const [name, handle] of Object.entries(handles)) {
      const start = performance.now()
      const { exitCode, stderr } = await handle.process.exec(command)
      if (exitCode !== 0) throw new Error(stderr)
      samples[name].push(performance.now() - start)
    }
  }
  const median = (all) => all.sort((a, b) => a - b)[rounds >> 1]
  print(Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, median(all)])))
}
await medians('/bin/true', 101)
await medians('seq 500000', 11)
await medians('seq 5000000', 11)
delete handles.withExecgate
await medians('touch file', 11)
const delays = []
const onApprovalRequested = ({ value }) => delays.push(Date.now() - value.argv[1]) > 0
const timed = await open(asking, { onApprovalRequested })
await timed.process.exec('for i in $(seq 21); do touch $(date +%s%3N); done')
print({ median: delays.sort((a, b) => a - b)[10] })
"""
TITLES = ("process.exec of `true`", "process.exec with 3 MB of output", "process.exec with 39 MB of output",
          "process.exec of a command that is asked about, and approved at once",
          "From a command's start to its question in the handler")


def run(box: Sandbox) -> None:
    (project := box.root / "packed").mkdir()
    for title, figures in zip(TITLES, script_runner(box, install(project))(SCRIPT), strict=True):
        show(title, "ms", figures)
