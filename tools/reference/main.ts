import { writeFileSync } from 'node:fs';
import { apiPage, PAGE } from './api-page.js';
import { readReference } from './read-reference.js';

writeFileSync(PAGE, apiPage(readReference()));
