# Each Monday, has an agent do a chore, and opens a pull request if its work passes the checks.
# It expects Mayfly's package and mayfly-job.sh in the repository's ci/ folder.
name: Chore
on:
  schedule:
    - cron: "0 5 * * 1"
permissions:
  contents: write
  pull-requests: write
jobs:
  chore:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get install --yes ./ci/mayfly_*.deb && npm install --global @anthropic-ai/claude-code
      - run: ci/mayfly-job.sh --agent claude --budget tokens=2M --check 'make test' "Fix the compiler's warnings"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: actions/upload-artifact@v4
        with:
          name: proof
          path: |
            attestation.json
            mayfly.pub
      - run: |
          for branch in $(git branch --list 'mayfly/*' --format '%(refname:short)'); do
            gh pr create --head "$branch" --title "Fix the compiler's warnings" --body-file report.md
          done
        env:
          GH_TOKEN: ${{ github.token }}
