'use strict';

const { existsSync, readFileSync } = require('node:fs');
const { basename, join } = require('node:path');

/** A machine can have the loaders of both musl and glibc, so this checks which one the process has mapped. */
function isMusl() {
  const cpu = process.arch === 'arm64' ? 'aarch64' : 'x86_64';
  return existsSync(`/lib/ld-musl-${cpu}.so.1`) && readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-');
}

function platformName() {
  return `${process.platform}-${process.arch}${isMusl() ? '-musl' : ''}`;
}

/** File tracers, such as @vercel/nft, find the addon only if its directory and its name are in one expression. */
function addonPath() {
  return join(__dirname, `uniflake.${platformName()}.node`);
}

/** The addon's file name on this platform. */
function addonName() {
  return basename(addonPath());
}

module.exports = { addonName, addonPath };
