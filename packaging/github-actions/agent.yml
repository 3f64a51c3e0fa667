# Set the repository's variables EXECGATE_DEB_URL and EXECGATE_DEB_SHA256, and its secret ANTHROPIC_API_KEY.
# Copy agent-policy.json, which lies beside this file, into the repository's .github folder.
name: Agent
on:
  workflow_dispatch:
    inputs:
      task: { description: What the agent should do, required: true }
permissions:
  contents: read
jobs:
  agent:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          # Otherwise the job's token would lie in the workspace, where the agent can read it.
          persist-credentials: false
      - name: Install
        env:
          URL: ${{ vars.EXECGATE_DEB_URL }}
          SHA256: ${{ vars.EXECGATE_DEB_SHA256 }}
        run: |
          curl --fail --location --output "$RUNNER_TEMP/execgate.deb" "$URL"
          echo "$SHA256  $RUNNER_TEMP/execgate.deb" | sha256sum --check
          sudo dpkg --install "$RUNNER_TEMP/execgate.deb"
          npm install --global @anthropic-ai/claude-code
      - name: Run the agent
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TASK: ${{ inputs.task }}
        # Nobody is there to answer, so a question is denied at once. Any denial fails the job.
        run: >
          execgate run --policy .github/agent-policy.json --ask-timeout 0 --fail-on-denial
          --audit "$RUNNER_TEMP/audit.jsonl" -- claude --dangerously-skip-permissions -p "$TASK"
      - name: Show what was denied
        if: always()
        run: execgate log --denied "$RUNNER_TEMP/audit.jsonl"
