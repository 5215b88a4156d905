// Each export here is deployed as a Cloud Function.
import { onCall } from 'firebase-functions/https';
import { onCallFlow, onCallUserTools, onFlowTasks } from 'rekindle/firebase';
import { assistantFlow, invitationFlow } from './flows.js';
import { decideReview, requestReview } from './refund-reviews.js';
import { geminiApiKey, userSecretsKey } from './secrets.js';
import { userTools } from './user-tools.js';

// Any function that can advance the assistant's runs needs the assistant's secrets and time.
const runsAssistant = { secrets: [geminiApiKey, userSecretsKey], timeoutSeconds: 300 };

export const assistant = onCallFlow(
  { ...runsAssistant, live: true, strict: true, onInterrupt: requestReview },
  assistantFlow,
);

export const invitation = onCallFlow({ secrets: [geminiApiKey], live: true, strict: true }, invitationFlow);

/** Lets users add, list and remove their own tools. */
export const myTools = onCallUserTools({ secrets: [userSecretsKey] }, userTools);

export const reviewRefund = onCall(runsAssistant, (request) => decideReview(assistant, request));

/** Finishes runs that outlast a request, or whose instance died. */
export const flowTasks = onFlowTasks([assistant, invitation]);
