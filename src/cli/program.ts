import { Command, CommanderError, Option } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { findRepositoryRoot } from '../catalog/git/git.ts';
import { loadSettings, type SettingOverrides } from '../settings/load.ts';
import { FLAG_SETTING_NAMES, formatSettingDefault, getSettingMetadata, type SettingName } from '../settings/schema.ts';
import type { CommandSpec, Invocation } from './invocation.ts';

const getSettingsExcept = (...names: SettingName[]) => FLAG_SETTING_NAMES.filter((name) => !names.includes(name));

const BASE_FLAG = { '--base <ref>': 'Select only the skills that are affected by changes since this git ref.' };
const JSON_FLAG = { '--json': 'Print only JSON to stdout.' };

export const COMMANDS: CommandSpec[] = [
  {
    usage: 'run [skill...]',
    summary: 'Run the evals of skills, and fail if a score is below the threshold.',
    settings: FLAG_SETTING_NAMES,
    flags: {
      ...BASE_FLAG,
      '--failed': 'Run only the cases that failed or were not measured in the last run.',
      '--kind <kind>': 'Run only the cases of this kind: build, answer or trigger. (repeatable)',
      '--dry-run': 'List the trials that would run, and estimate their cost. With --case, show what the trial gets.',
      ...JSON_FLAG,
    },
    repeatableFlags: ['--kind <kind>'],
    load: async () => (await import('./commands/run.ts')).runRunCommand,
  },
  {
    usage: 'compare <A> [B] [skill...]',
    summary:
      'Run two versions on the same cases, and gate on B. A version is a path, a git ref or REF:PATH. B defaults to the working tree.',
    settings: getSettingsExcept('shard', 'shared', 'require-evals'),
    flags: { '--labels <A,B>': 'Names for the two versions in the reports.', ...JSON_FLAG },
    load: async () => (await import('./commands/compare.ts')).runCompareCommand,
  },
  {
    usage: 'coverage [skill...]',
    summary: 'Remove parts of a skill and run its cases, to find the parts that no eval guards. This never gates.',
    settings: FLAG_SETTING_NAMES,
    flags: {
      '--base <ref>': 'Try only the sections that changed since this git ref.',
      '--dry-run': 'Count the sections, and estimate the trials and their cost.',
      ...JSON_FLAG,
    },
    load: async () => (await import('./commands/coverage.ts')).runCoverageCommand,
  },
  {
    usage: 'grade [dir]',
    summary: 'Grade the saved trials of a run again with the current assertions and judge. The agent does not run.',
    settings: [
      'threshold',
      'agent',
      'judge-model',
      'concurrency',
      'max-cost',
      'env-file',
      'out',
      'allow-host',
      'no-sandbox',
    ],
    flags: JSON_FLAG,
    load: async () => (await import('./commands/grade.ts')).runGradeCommand,
  },
  {
    usage: 'report [dir...]',
    summary: 'Print the last run again, or merge the run records of several shards, and gate on the result.',
    settings: ['out'],
    flags: {
      '--format <name>': async () =>
        `Print the report in this format: ${(await import('../report/formats.ts')).FORMAT_CHOICES}.`,
      ...JSON_FLAG,
    },
    load: async () => (await import('./commands/report.ts')).runReportCommand,
  },
  {
    usage: 'list [skill...]',
    summary: 'List the skills, eval files and cases in the repository.',
    settings: ['exclude', 'shared'],
    flags: { ...BASE_FLAG, ...JSON_FLAG, '--all': 'List every case and warning, even in a large repository.' },
    load: async () => (await import('./commands/list.ts')).runListCommand,
  },
  {
    usage: 'check [skill...]',
    summary: 'Check skills and their evals statically. This needs no API key and costs nothing.',
    settings: ['exclude', 'shared', 'ignore-rules'],
    flags: { ...BASE_FLAG, ...JSON_FLAG, '--all': 'List every warning, instead of the first 10 of each rule.' },
    load: async () => (await import('./commands/check.ts')).runCheckCommand,
  },
  {
    usage: 'verify [skill...]',
    summary: 'Run the reference tests of seed skills, without an agent or a judge.',
    settings: [
      'exclude',
      'shared',
      'secret',
      'env-file',
      'readable',
      'allow-host',
      'timeout',
      'concurrency',
      'max-cost',
      'no-sandbox',
    ],
    flags: { ...BASE_FLAG, ...JSON_FLAG },
    load: async () => (await import('./commands/verify.ts')).runVerifyCommand,
  },
  {
    usage: 'init [skill...]',
    summary: 'Write the GitHub workflow, and either starter evals or a new seed skill.',
    settings: ['exclude', 'fail-on', 'judge-model', 'max-cost', 'out'],
    flags: {
      '--uncovered': 'Draft cases for the sections that the last coverage run found uncovered.',
      '--seed <name>': 'Create a seed skill with this name.',
      '--language <name>': 'Language of the seed skill: typescript (the default) or python.',
    },
    load: async () => (await import('./commands/init.ts')).runInitCommand,
  },
  {
    usage: 'doctor',
    summary: 'Check the sandbox, the network, the agent, the credentials and the judge with one small trial.',
    settings: [
      'agent',
      'agent-command',
      'model',
      'judge-model',
      'provider',
      'timeout',
      'max-cost',
      'max-trial-cost',
      'env-file',
      'readable',
      'allow-host',
      'no-sandbox',
    ],
    flags: JSON_FLAG,
    load: async () => (await import('./commands/doctor.ts')).runDoctorCommand,
  },
];

const FIRST_STEPS = `
To get started, run these commands in a repository of skills:
  skillgate doctor            Check that this machine can run evals.
  skillgate init              Write the GitHub workflow and starter evals.
  skillgate run               Evaluate every skill.
  skillgate run --base main   Evaluate the skills that you changed.
  skillgate compare main      Find out whether your change helped.`;

const HELP_ARGUMENTS = ['help', '--help', '-h'];

const appendValue = (value: string, previousValues: string[] = []) => [...previousValues, value];

async function createFlagOptions({ flags, repeatableFlags = [] }: CommandSpec, argv: string[]): Promise<Option[]> {
  const isHelpRequested = argv.some((argument) => HELP_ARGUMENTS.includes(argument));
  return Array.fromAsync(Object.entries(flags), async ([usage, description]) => {
    const option = new Option(usage, typeof description === 'string' ? description : '');
    if (typeof description === 'function' && isHelpRequested) option.description = await description();
    return repeatableFlags.includes(usage) ? option.argParser(appendValue) : option;
  });
}

function createSettingOption(name: SettingName): Option {
  const { kind, description, valueName = kind === 'number' ? 'number' : 'value' } = getSettingMetadata(name);
  const defaultText = formatSettingDefault(name);
  const usage = kind === 'switch' ? `--${name}` : `--${name} <${valueName}>`;
  const notes = [kind === 'list' && 'repeatable', defaultText && `default: ${defaultText}`].filter(Boolean);
  const option = new Option(usage, notes.length > 0 ? `${description} (${notes.join('; ')})` : description);
  // "no-cache" is a setting's whole name, not the negation of a "cache" setting.
  option.negate = false;
  return kind === 'list' ? option.argParser(appendValue) : option;
}

/** Runs one command line, and resolves to its exit code. */
export async function runProgram(argv: string[], host: Pick<Invocation, 'cwd' | 'env' | 'signal'>): Promise<number> {
  let exitCode = 0;
  const program = new Command('skillgate')
    .description('skillgate runs the evals of Agent Skills and blocks the changes that break them.')
    .helpOption('-h, --help', 'Show this help.')
    .helpCommand('help [command]', 'Show the help for a command.')
    .version(packageJson.version, '-v, --version', 'Show the version number.');
  program.exitOverride().showHelpAfterError('"skillgate run" runs the evals, and --help lists the other commands.');
  program.addHelpText('after', FIRST_STEPS);

  for (const spec of COMMANDS) {
    const command = program.command(spec.usage).description(spec.summary);
    command.showHelpAfterError(`Usage: skillgate ${spec.usage}. Add --help to see the options.`);
    for (const option of await createFlagOptions(spec, argv)) command.addOption(option);
    const options = spec.settings.map(createSettingOption);
    for (const option of options) command.addOption(option);

    command.action(async () => {
      const flags = command.opts();
      const given: SettingOverrides = Object.fromEntries(
        options
          .map((option) => [option.name(), flags[option.attributeName()]])
          .filter(([, value]) => value !== undefined),
      );
      const root = findRepositoryRoot(host.cwd);
      const [settings, runCommand] = await Promise.all([loadSettings(root, given), spec.load()]);
      const invocation = { ...host, root, args: command.args, settings, given, flags };
      if (command.args.length > 0 && command.registeredArguments[0]?.name() === 'skill')
        invocation.args = await (await import('./skill-arguments.ts')).resolveSkillNames(invocation);
      exitCode = await runCommand(invocation);
    });
  }

  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? 0 : 2;
  }
  return exitCode;
}
