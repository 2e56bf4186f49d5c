# The clients update every few days. This tells when one stops doing what the adapters rely on.
name: Newest clients

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  client-tests:
    runs-on: ubuntu-latest
    env:
      CLIENTS: latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Let the clients' sandboxes create namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/programs
      - run: scripts/test --agents --require-programs tests/client
      - name: Name the releases that were tested
        if: always()
        run: |
          npm list --prefix .client
          npm list --prefix .client/agents
