import { writeFileSync } from 'node:fs';
import { errorsPage, PAGE } from './errors-page.js';

writeFileSync(PAGE, errorsPage());
