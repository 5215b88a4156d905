import { type Command, InvalidArgumentError, Option } from 'commander';

export function projectOption(): Option {
  return new Option(
    '--project <id>',
    'a live project to use, with your Google credentials (default: the local stack)',
  );
}

/** Adds a group of commands that act on users' data. */
export function addUserCommand(
  program: Command,
  name: string,
  description: string,
  { needsUser = true } = {},
): Command {
  return program
    .command(name)
    .description(description)
    .addOption(new Option('-u, --user <uid>', 'whose data to use').makeOptionMandatory(needsUser))
    .addOption(projectOption())
    .option('--function <name>', 'use only this exported function');
}

export function userOf(command: Command): string {
  return (
    command.optsWithGlobals().user ?? command.error("error: required option '-u, --user <uid>' not specified")
  );
}

export function parseSeconds(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number of seconds, above 0.');
}
