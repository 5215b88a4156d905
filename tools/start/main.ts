import { Command } from 'commander';
import { runProgram } from '../cli/run-program.js';
import { readProject } from '../project/project.js';
import { runDemo } from './demo.js';
import { startSampleNotebook } from './sample-notebook/index.js';
import { startSampleShop } from './sample-shop.js';
import { describeStack, serve } from './serve.js';
import { allowingHosts } from './tool-hosts.js';

const program = new Command('npm start --')
  .description('Runs the example app on the emulators, and holds one conversation with it.')
  .option('--once', 'exit after the conversation')
  .option('--free-ports', 'use any free ports, in place of those in firebase.json')
  .exitOverride()
  .action(async (options: { once?: boolean; freePorts?: boolean }) => {
    const [shop, notebook] = await Promise.all([startSampleShop(), startSampleNotebook()]);
    const project = readProject(import.meta.dirname);
    await serve(project, {
      ...options,
      env: allowingHosts(project, shop.host, notebook.host),
      async onReady(stack) {
        console.log(describeStack(stack));
        await runDemo(stack, shop, notebook);
      },
    })
      .finally(shop.close)
      .finally(notebook.close);
  });

await runProgram(program);
