// One test file, so that all of these share one set of emulators and one browser.
import './console/tour.js';
import './console/cards.js';
import './console/chat.js';
import './console/tools.js';
import './console/threads.js';
import './console/live.js';
import './console/connections.js';
import './console/later.js';
import './use-chat/stock-hook.js';
