import { initializeApp } from 'firebase-admin/app';
import { getFirestore } from 'firebase-admin/firestore';
import { defineUserTools } from 'rekindle/firebase';
import { assistant } from './assistant.js';

// Another instance of the assistant. It starts one run, reports the reply, and waits to be killed.

const { projectId, uid, options } = JSON.parse(process.argv[2]);
const firestore = getFirestore(initializeApp({ projectId }));
const userTools = defineUserTools({ ...options, firestore });
process.on('disconnect', () => process.exit());
process.send(await assistant({ uid, userTools }, firestore).start('work'));
