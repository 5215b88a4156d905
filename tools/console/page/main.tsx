import { createRoot } from 'react-dom/client';
import { App } from './shell/app.js';
import { ReturnPage } from './shell/return-page.js';

createRoot(document.getElementById('root') as HTMLElement).render(
  location.pathname === '/' ? <App /> : <ReturnPage />,
);
