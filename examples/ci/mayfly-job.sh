#!/bin/sh
# A job for any CI system. It takes the arguments of `mayfly run`, pushes the branch if the work is
# accepted, and leaves report.md, attestation.json and its key, mayfly.pub. It exits as `run` does.
#
#   mayfly-job.sh --agent claude --budget tokens=2M --check 'make test' "Update the dependencies"
#
# If the repository's mayfly.toml grants anything, add --trust with the digest from `mayfly plan`.
set -eu

name=ci-$(date -u +%Y%m%d-%H%M%S)
status=0
mayfly run --name "$name" "$@" || status=$?
[ "$status" -ne 2 ] || exit 2

mayfly show --markdown "$name" >report.md
mayfly attest "$name" >attestation.json
mayfly attest --public-key >mayfly.pub
# The job's own credentials push it. The task never had them.
if git show-ref --quiet "refs/heads/mayfly/$name"; then git push origin "mayfly/$name"; fi
exit "$status"
