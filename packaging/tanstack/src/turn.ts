import { randomUUID } from 'node:crypto'
import type { AnyTextAdapter, StreamChunk, TextOptions } from '@tanstack/ai'
import {
  createBridgeEventChannel,
  getSandbox,
  getToolBridgeProvisioner,
  mergeChunkStreams,
  nodeHttpBridgeProvisioner,
  provideToolBridgeProvisioner,
} from '@tanstack/ai-sandbox'
import { sessions } from './session.js'
import type { Turn } from './session.js'

async function* guardedStream(adapter: AnyTextAdapter, options: TextOptions): AsyncIterable<StreamChunk> {
  const context = options.capabilities
  const handle = context && getSandbox(context, { optional: true })
  const session = handle && sessions.get(handle)
  if (!context || !session) throw new Error('guardAdapter: the sandbox\'s provider must come from withExecgate')

  // The adapter would make up ids of its own.
  const { threadId = randomUUID(), runId = randomUUID() } = options
  const channel = createBridgeEventChannel({ model: options.model, threadId, runId })
  const shown = new Set<string>()
  const turn: Turn = {
    threadId,
    runId,
    approvals: options.approvals,
    show(question) {
      // Without a handler, the one answer comes with the next run, however often the model tries in this one.
      if (shown.has(question.approvalId) && !session.options.onApprovalRequested) return
      shown.add(question.approvalId)
      channel.emitCustomEvent('approval-requested', { ...question, threadId, runId })
    },
  }
  const provisioner = getToolBridgeProvisioner(context, { optional: true }) ?? nodeHttpBridgeProvisioner
  provideToolBridgeProvisioner(context, {
    async provision(tools, bridgeOptions) {
      const bridge = await provisioner.provision(tools, bridgeOptions)
      turn.bridgeUrl = bridge.url
      return bridge
    },
  })
  session.turn = turn
  try {
    yield* mergeChunkStreams(adapter.chatStream({ ...options, threadId, runId }), channel.stream)
  } finally {
    session.turn = undefined
    channel.close()
  }
}

/** Puts execgate's questions into the stream of a harness adapter's runs, and takes the client's answers to them. */
export function guardAdapter<Adapter extends AnyTextAdapter>(adapter: Adapter): Adapter {
  return new Proxy(adapter, {
    get: (target, key): unknown =>
      key === 'chatStream' ? (options: TextOptions) => guardedStream(target, options) : Reflect.get(target, key),
  })
}
