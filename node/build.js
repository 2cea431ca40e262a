'use strict';

// Builds the addon with Cargo. npm runs this when it packs the package or installs it from git.

const { spawnSync } = require('node:child_process');
const { copyFileSync, renameSync } = require('node:fs');
const { join } = require('node:path');
const { addonPath } = require('./target.js');

const args = ['build', '--release', '--locked', '-p', 'uniflake-node', '--message-format=json-render-diagnostics'];
const cargo = spawnSync('cargo', args, {
  cwd: join(__dirname, '..'),
  encoding: 'utf8',
  maxBuffer: 1 << 26,
  stdio: ['ignore', 'pipe', 'inherit'],
});
if (cargo.status !== 0) {
  console.error(cargo.error ? 'Building uniflake from source needs Rust: https://rustup.rs' : 'Cargo failed.');
  process.exit(1);
}
const built = cargo.stdout.trim().split('\n').map((line) => JSON.parse(line))
  .find((message) => message.filenames && message.target.name === 'uniflake_node');
const addon = addonPath();
// A rename leaves a running process its old copy.
copyFileSync(built.filenames[0], `${addon}.new`);
renameSync(`${addon}.new`, addon);
