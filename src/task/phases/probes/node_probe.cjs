// Every Node.js in a check's workbench runs this at its start. It reports the result of each test
// of Jest and Mocha to Mayfly, asks Vitest to, and notices a file of node:test that exits early.
//
// A report is TAP. Its first line is written when a run starts and its plan when the run ends, so a
// process that leaves in between is noticed. This file has to run on Node.js 12.

'use strict';

const { appendFileSync } = require('fs');
const { basename, relative } = require('path');

const reports = '/mayfly/reports';
const inTests = 'MAYFLY_IN_NODE_TESTS';
const outsideAnyTest = '(outside any test)';
const token = `${process.pid}-${Math.random().toString(36).slice(2)}`;

/** @typedef {'passed' | 'failed' | 'skipped'} Outcome */

/** @returns {string[]} */
function disabledAssertions() {
  const unequal = [[1, 2], ['a', 'b'], [[1], [2]], [{ a: 1 }, { a: 2 }], [undefined, 1]];
  /** @type {Record<string, unknown[][]>} */
  const falsehoods = {
    ok: [[false]], equal: unequal, strictEqual: unequal, deepEqual: unequal,
    deepStrictEqual: unequal, notStrictEqual: [[1, 1]], match: [['a', /b/]], throws: [[() => {}]],
    fail: [[]],
  };
  /** @type {any} */
  const assert = require('assert');
  const sets = [assert, assert.strict];
  const entries = Object.entries(falsehoods);
  return entries.filter(([name, calls]) => sets.some((set) => calls.some((values) => {
    try {
      set[name](...values, 'false');
      return true;
    } catch {
      return false;
    }
  }))).map(([name]) => `assert.${name}`);
}

class Run {
  /**
   * @param {string} runner
   * @param {string} root The folder from which test files are named.
   */
  constructor(runner, root = process.cwd()) {
    this.path = `${reports}/${runner}-${token}.tap`;
    this.root = root;
    /** @type {string[]} */
    this.lines = [];
    process.env[inTests] = '1';
    this.write(['TAP version 13']);
  }

  /** @param {string[]} lines */
  write(lines) {
    try {
      appendFileSync(this.path, lines.map((line) => `${line}\n`).join(''));
    } catch {
      // The tests' outcome must not depend on the report.
    }
  }

  /**
   * @param {string | undefined} file
   * @param {string[]} titles The groups around the test, and then its name.
   * @param {Outcome} outcome
   */
  add(file, titles, outcome) {
    const path = file && relative(this.root, file);
    const suite = [path, ...titles.slice(0, -1)].filter(Boolean).join('::');
    const description = `${suite || '.'} :: ${titles[titles.length - 1] || '(no name)'}`
      .replace(/\s+/g, ' ').replace(/[\\#]/g, '\\$&');
    const directive = outcome === 'skipped' ? ' # SKIP' : '';
    this.lines.push(`${outcome === 'failed' ? 'not ok' : 'ok'} - ${description}${directive}`);
  }

  end() {
    delete process.env[inTests];
    const comments = disabledAssertions().map((name) => `# disabled assertion: ${name}`);
    this.write([...this.lines, `1..${this.lines.length}`, ...comments]);
  }
}

/**
 * @param {any} core The exports of Jest's core, which cannot be changed.
 * @returns {any} What to use in their place.
 */
function watchJest(core) {
  /** @type {(options: any, projects: unknown) => Promise<unknown>} */
  const runCLI = async (options, projects) => {
    const runsNoTests = options.listTests || options.showConfig || options.clearCache;
    if (process.env[inTests] || runsNoTests) return core.runCLI(options, projects);
    const run = new Run('jest');
    const finished = await core.runCLI(options, projects);
    for (const file of finished.results.testResults) {
      if (file.testExecError) run.add(file.testFilePath, [outsideAnyTest], 'failed');
      for (const { ancestorTitles, title, status } of file.testResults) {
        const outcome = status === 'passed' || status === 'failed' ? status : 'skipped';
        run.add(file.testFilePath, [...ancestorTitles, title], outcome);
      }
    }
    run.end();
    return finished;
  };
  return Object.create(core, { runCLI: { value: runCLI, enumerable: true } });
}

/** @param {any} Mocha */
function watchMocha(Mocha) {
  /** @type {Run | undefined} */
  let loading;
  const load = Mocha.prototype.loadFilesAsync;
  Mocha.prototype.loadFilesAsync = async function (/** @type {unknown[]} */ ...values) {
    if (!process.env[inTests]) loading = new Run('mocha');
    try {
      return await load.apply(this, values);
    } catch (error) {
      if (loading) {
        loading.add(undefined, [outsideAnyTest], 'failed');
        loading.end();
      }
      throw error;
    }
  };

  const start = Mocha.Runner.prototype.run;
  Mocha.Runner.prototype.run = function (/** @type {unknown[]} */ ...values) {
    const run = loading || (process.env[inTests] ? undefined : new Run('mocha'));
    loading = undefined;
    if (run) {
      const note = (/** @type {Outcome} */ outcome) => (/** @type {any} */ test) => {
        const titles = test.titlePath();
        if (test.type === 'hook') titles[titles.length - 1] = outsideAnyTest;
        run.add(test.file, titles, outcome);
      };
      this.on('pass', note('passed')).on('fail', note('failed')).on('pending', note('skipped'));
      this.prependOnceListener('end', () => run.end());
    }
    return start.apply(this, values);
  };
}

function watchRequires() {
  /** @type {any} */
  const Module = require('module');
  const load = Module._load;
  const watched = new WeakSet();
  Module._load = function (/** @type {string} */ request, /** @type {unknown[]} */ ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request === '@jest/core' && loaded.runCLI) return watchJest(loaded);
    if (/mocha(\.c?js)?$/.test(request) && loaded && loaded.Runner && loaded.prototype &&
        loaded.prototype.loadFilesAsync && !watched.has(loaded)) {
      watched.add(loaded);
      watchMocha(loaded);
    }
    return loaded;
  };
}

function askVitest() {
  const given = process.argv.slice(2);
  // With these it runs no tests, or writes a report where the project wants it.
  const leaveAlone = /^(--|-[hv]|--help|--version|list|bench|init)$|^--outputFile|junit$/;
  if (given.some((argument) => leaveAlone.test(argument))) return;
  if (!given.some((argument) => argument.startsWith('--reporter'))) {
    process.argv.push('--reporter=default');
  }
  process.argv.push('--reporter=junit', `--outputFile.junit=${reports}/vitest-${token}.xml`);
  process.env[inTests] = '1';
}

// `node --test` takes a file that calls process.exit(0) to have passed. Its output has the results.
function watchNodeTestFile() {
  let ranOut = process.execArgv.includes('--test-force-exit');
  process.env[inTests] = '1';
  process.once('beforeExit', () => { ranOut = true; });
  process.once('exit', (status) => {
    /** @type {string[]} */
    const builtIns = /** @type {any} */ (process).moduleLoadList;
    if (status !== 0 || !builtIns.includes('NativeModule test')) return;
    const run = new Run('node', '/');
    if (ranOut) run.end();
  });
}

// What a test starts is that test's business, even if it is a test runner.
if (!process.env[inTests]) {
  if (/^vitest(\.m?js)?$/.test(basename(process.argv[1] || ''))) askVitest();
  else if (process.env.NODE_TEST_CONTEXT) watchNodeTestFile();
  else watchRequires();
}
