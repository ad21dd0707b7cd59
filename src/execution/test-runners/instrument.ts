import { extname } from 'node:path';

/** A test file of the case's author. `path` is relative to the workspace. */
export interface TestSource {
  path: string;
  text: string;
}

interface Language {
  extensions: RegExp;
  /** Matches each test declaration. It has the global flag. */
  declaration?: RegExp;
  /** Returns `text` with a failure in every test body, so that it still loads. */
  failTests?(text: string, declaration: RegExp): string;
  /** Returns `text` with each test appending `<prefix><index> <event>` lines to `tracePath`. */
  traceTests?(text: string, declaration: RegExp, tracePath: string, prefix: string): string;
  /** Fails a script that declares no test. */
  failScript?: string;
}

const insertAfterDeclarations = (statement: string) => (text: string, declaration: RegExp) =>
  text.replace(declaration, (match) => `${match} ${statement}`);

const prependLine = (text: string, line: string) => text.replace(/^(?:#!.*\n)?/, (shebang) => `${shebang}${line}\n`);

/** Routes each `test` or `it` through a proxy that replaces its callback with `body`, which may call `run()`. */
function wrapJavaScriptTests(text: string, declaration: RegExp, body: string, onDeclared = ''): string {
  let index = 0;
  const wrapped = text.replace(declaration, (_, before, name) => `${before}skillgateWrap(${index++}, ${name})`);
  return `${prependLine(wrapped, '// @ts-nocheck')}
;function skillgateWrap(index, declare) {
  if (typeof declare !== 'function') return declare;
  const wrap = (callback) => {
    ${onDeclared}
    const wrapper = function (...values) {
      const run = () => callback.apply(this, values);
      ${body}
    };
    return Object.defineProperties(wrapper, { length: { value: callback.length }, toString: { value: () => String(callback) } });
  };
  return new Proxy(function () {}, {
    get: (_, key) => skillgateWrap(index, (...values) => declare[key](...values)),
    apply: (_, self, values) => skillgateWrap(index, declare(...values.map((value) => (typeof value === 'function' ? wrap(value) : value)))),
  });
}
`;
}

/** Fails through the file's own assertion function where it has one, which a preloaded module may have replaced. */
function getJavaScriptFailure(text: string): string {
  const assertion = /\bassert\.(?:equal|strictEqual|deepEqual|deepStrictEqual)(?=\()/.exec(text)?.[0];
  if (assertion) return `${assertion}(1, 2);`;
  const matcher = /\bexpect\(/.test(text) && /\.(?:toBe|toEqual)(?=\()/.exec(text)?.[0];
  return matcher ? `expect(1)${matcher}(2);` : "throw new Error('skillgate control run');";
}

function traceJavaScript(text: string, declaration: RegExp, tracePath: string, prefix: string): string {
  const log = (event: string) =>
    `process.getBuiltinModule('node:fs').appendFileSync(${JSON.stringify(tracePath)}, '${prefix}' + index + ' ${event}\\n');`;
  const body = `const pass = (value) => { ${log('passed')} return value; };
      const result = run();
      return typeof result?.then === 'function' ? result.then(pass) : pass(result);`;
  return wrapJavaScriptTests(text, declaration, `${log('started')}\n${body}`, log('declared'));
}

/**
 * Decorates each test so that the Python statements `before` and `after` surround its body. Both may call `log(event)`.
 * Fixtures, nested functions and methods of other classes are not tests, even if their names start with `test`.
 */
function wrapPythonTests(text: string, declaration: RegExp, before: string, after: string, log = 'pass'): string {
  const helper = `import functools, inspect, sys
def log(event, index=index):
    ${log}
def decorate(test):
    owner = test.__qualname__.rpartition(".")[0]
    if "<locals>" in owner or owner and "Test" not in owner:
        return test
    previous = sys._getframe(1).f_locals.get(test.__name__)
    log("redefined", getattr(previous, "skillgate_index", None))
    log("declared")
    if inspect.iscoroutinefunction(test):
        async def wrapper(*args, **kwargs):
            ${before}
            result = await test(*args, **kwargs)
            ${after}
            return result
    else:
        def wrapper(*args, **kwargs):
            ${before}
            result = test(*args, **kwargs)
            ${after}
            return result
    wrapper.skillgate_index = index
    return functools.wraps(test)(wrapper)`;
  let index = 0;
  // The helper is inlined because a definition at the top would precede `from __future__` imports.
  const getDecorator = () =>
    `@(lambda scope: exec(${JSON.stringify(helper)}, scope) or scope["decorate"])({"index": ${index++}})`;
  return text.replace(declaration, (match, indent) => `${indent}${getDecorator()}\n${match}`);
}

function tracePython(text: string, declaration: RegExp, tracePath: string, prefix: string): string {
  const log = `with open(${JSON.stringify(tracePath)}, "a") as trace: trace.write(f"${prefix}{index} {event}\\n")`;
  return wrapPythonTests(text, declaration, 'log("started")', 'log("passed")', log);
}

const LANGUAGES: Language[] = [
  {
    extensions: /^\.[cm]?[jt]sx?$/,
    declaration: /((?:^|[;{)]|=>|\bawait)[ \t]*)(test|it)(?=(?:\.(?:each|for|concurrent|sequential|serial))*[(`])/gm,
    failTests: (text, declaration) => wrapJavaScriptTests(text, declaration, getJavaScriptFailure(text)),
    traceTests: traceJavaScript,
    failScript: ";throw new Error('skillgate control run');",
  },
  {
    extensions: /^\.py$/,
    declaration: /^(?<!@[\w.]*fixture\b.{0,200}\r?\n)([ \t]*)(?:async )?def test\w*\(/gm,
    failTests: (text, declaration) => wrapPythonTests(text, declaration, 'assert False', 'pass'),
    traceTests: tracePython,
    failScript: 'assert False',
  },
  {
    extensions: /^\.go$/,
    declaration: /^func Test\w*\(\w+ \*testing\.T\) \{/gm,
    failTests: insertAfterDeclarations('panic("skillgate control run");'),
  },
  {
    extensions: /^\.rs$/,
    declaration: /#\[(?:\w+::)?test\][^{]{0,500}\{/g,
    failTests: insertAfterDeclarations('assert!(false);'),
  },
  {
    extensions: /^\.java$/,
    declaration: /@(?:Parameterized)?Test\b[^;]{0,500}?\bvoid \w+\([^{]{0,500}\{/g,
    failTests: insertAfterDeclarations('if (true) throw new AssertionError();'),
  },
  {
    extensions: /^\.cs$/,
    declaration: /\[(?:Fact|Theory|Test|TestCase|TestMethod)\b[^;]{0,500}?\b(?:void|Task) \w+\([^{=]{0,500}\{/g,
    failTests: insertAfterDeclarations('if (true) throw new System.Exception();'),
  },
  {
    extensions: /^\.rb$/,
    declaration: /^[ \t]*(?:def test_\w+|(?:it|test) .* do)$/gm,
    failTests: insertAfterDeclarations('; raise "skillgate control run"'),
    failScript: 'raise "skillgate control run"',
  },
  { extensions: /^\.(?:sh|bash)$/, failScript: 'exit 1' },
];

const getLanguage = (path: string) => LANGUAGES.find(({ extensions }) => extensions.test(extname(path)));

/** Returns the line number of each test declaration, by its index in the trace. */
export function getTestLineNumbers({ path, text }: TestSource): number[] {
  const declaration = getLanguage(path)?.declaration;
  let [lineNumber, offset] = [1, 0];
  return [...(declaration ? text.matchAll(declaration) : [])].map(({ index }) => {
    lineNumber += text.slice(offset, index).split('\n').length - 1;
    offset = index;
    return lineNumber;
  });
}

/** Returns a version of the file that must fail, or undefined for a language that is not supported. */
export function createFailingSource(source: TestSource): string | undefined {
  const { path, text } = source;
  const { declaration, failTests, failScript } = getLanguage(path) ?? {};
  if (declaration && getTestLineNumbers(source).length > 0) return failTests?.(text, declaration);
  if (!failScript) return undefined;
  // A failure on the last line also proves that the script ran to its end, but an explicit exit would bypass it.
  return /exit|exec |\.main\(/i.test(text) ? prependLine(text, failScript) : `${text}\n${failScript}\n`;
}

/** Returns a version of the file with a syntax error, which fails any command that loads it. */
export const createInvalidSource = ({ text }: TestSource) => prependLine(text, ') skillgate control run');

/** Returns a version of the file that logs each test to `tracePath`, or undefined where that is not supported. */
export function createTracedSource(source: TestSource, tracePath: string, prefix: string): string | undefined {
  const { declaration, traceTests } = getLanguage(source.path) ?? {};
  if (!declaration || getTestLineNumbers(source).length === 0) return undefined;
  return traceTests?.(source.text, declaration, tracePath, prefix);
}
