import { performInJavaScript } from './perform.js';
import { testProtocolCases } from './protocol-cases.js';

testProtocolCases(performInJavaScript);
