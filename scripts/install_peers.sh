#!/usr/bin/env bash
# Installs into .peers/ the stand-ins for Stripe, Slack, Resend and GitHub that the tests call,
# three MCP servers, Vault, and the Vercel AI SDK, with which they run the manual's recipe.
set -euo pipefail
cd "$(dirname "$0")/.."

source=tests/support/peer_servers
peers=$PWD/.peers
mkdir -p "$peers"

# emulate needs Node.js 24, which is newer than Debian's.
if [[ ! -x $peers/node/bin/node ]]; then
  rm -rf "$peers/node"
  if node -e 'process.exit(parseInt(process.versions.node) >= 24 ? 0 : 1)' 2>/dev/null; then
    mkdir -p "$peers/node/bin"
    ln -s "$(node -p process.execPath)" "$peers/node/bin/node"
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$peers/node" --channel conda-forge nodejs=24.16
  else
    echo "The peer servers need Node.js 24 or newer with npm, or micromamba to install it." >&2
    exit 1
  fi
fi

if [[ ! -x $peers/vault/bin/vault ]]; then
  rm -rf "$peers/vault"
  if vault=$(command -v vault); then
    mkdir -p "$peers/vault/bin"
    ln -s "$vault" "$peers/vault/bin/vault"
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$peers/vault" --channel conda-forge vault=2.0.1
  else
    echo "The tests of Vault will be skipped. Put vault on the PATH, or install micromamba." >&2
    [[ -z ${CI:-} ]]
  fi
fi

cp "$source"/{package.json,package-lock.json,serve.mjs} "$peers"
PATH=$peers/node/bin:$PATH npm ci --prefix "$peers" --ignore-scripts --no-audit --no-fund --loglevel error

# localstripe is under the GPL, and stays out of the project's own environment.
"${PYTHON:-python3}" -m venv "$peers/python"
"$peers/python/bin/python" -m pip install --quiet --disable-pip-version-check \
  --constraint constraints.txt --requirement "$source/requirements.txt"

# The MCP servers need different versions of the package mcp, so each has its own environment.
for server in mcp-email mcp-git mcp-sqlite; do
  "${PYTHON:-python3}" -m venv "$peers/$server"
  "$peers/$server/bin/python" -m pip install --quiet --disable-pip-version-check \
    --requirement "$source/$server.txt"
done

# The example's worker runs beside moto, with only what the light client needs.
"${PYTHON:-python3}" -m venv "$peers/aws"
"$peers/aws/bin/python" -m pip install --quiet --disable-pip-version-check \
  --constraint constraints.txt --requirement examples/aws-worker/requirements.txt httpx pydantic

touch "$peers/installed"
