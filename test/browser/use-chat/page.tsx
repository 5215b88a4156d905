// A chat screen as the AI SDK's own guides write one.
import { useChat } from '@ai-sdk/react';
import { isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { initializeApp } from 'firebase/app';
import { connectAuthEmulator, getAuth, signInWithCustomToken } from 'firebase/auth';
import { getFunctions } from 'firebase/functions';
import { createRoot } from 'react-dom/client';
import { flowClient } from 'rekindle/client';
import { chatTransport } from 'rekindle/use-chat';

const settings = await (await fetch('/settings')).json();
const app = initializeApp({ projectId: settings.projectId, apiKey: 'emulator' });
const auth = getAuth(app);
connectAuthEmulator(auth, `http://${settings.hosts.auth}`, { disableWarnings: true });
await signInWithCustomToken(auth, JSON.stringify({ uid: location.hash.replace('#user=', '') }));
const functions = getFunctions(
  app,
  `http://${settings.hosts.functions}/${settings.projectId}/${settings.region}`,
);
const transport = chatTransport(flowClient(functions, 'assistant'));
const loaded = await transport.load('dinner');

function Screen() {
  const chat = useChat({
    id: 'dinner',
    transport,
    messages: loaded,
    resume: true,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  Object.assign(window, { chat });
  const partView = (part) => {
    if (!isToolUIPart(part)) return part.text;
    if (part.state !== 'approval-requested') return `[${part.state}]`;
    const approve = () => chat.addToolApprovalResponse({ id: part.approval.id, approved: true });
    return (
      <button key={part.toolCallId} type="button" onClick={approve}>
        Approve {(part.input as any).restaurant}
      </button>
    );
  };
  return (
    <>
      <form action={(form) => void chat.sendMessage({ text: String(form.get('text')) })}>
        <input name="text" aria-label="Message" />
        <button type="submit" disabled={chat.status !== 'ready'}>
          Send
        </button>
        <button type="button" onClick={() => chat.regenerate()}>
          Regenerate
        </button>
      </form>
      <output>{chat.error?.message ?? chat.status}</output>
      <div role="log">
        {chat.messages.map(({ id, parts }) => (
          <p key={id}>{parts.map(partView)}</p>
        ))}
      </div>
    </>
  );
}

createRoot(document.body.appendChild(document.createElement('main'))).render(<Screen />);
