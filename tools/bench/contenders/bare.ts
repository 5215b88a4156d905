import { probe } from '../probes/request.js';
import { bareLoop } from './bare-loop.js';
import { PROMPT } from './contender.js';

probe(async (definitions, runTool) => (await bareLoop(PROMPT, definitions, runTool)).text);
