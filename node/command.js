#!/usr/bin/env node
'use strict';

// The `uniflake` command, which is part of the addon.

process.exit(require('./native.js').addon.runCommand(process.argv.slice(2)));
