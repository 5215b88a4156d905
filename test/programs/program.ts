import type { Scheduler } from '../simulation/scheduler.js';

/** A piece of flow code. `run-program.ts` says what each kind does. */
export interface Node {
  /** Stays the same when the program around it is changed. */
  id: number;
  kind: string;
  /** Which tool, or which way of making the step. */
  how?: string;
  /** Its arguments are those of every other such step, so that only order tells them apart. */
  isAnonymous?: boolean;
  fails?: boolean;
  children?: Node[];
}

/**
 * - `ordered` keeps every rule of flow code, and has steps that only their order tells apart.
 * - `disordered` waits outside steps too, so that only content tells its steps apart.
 * - `changed` is edited while it is paused, under `strict`.
 */
export type Mode = 'ordered' | 'disordered' | 'changed';

interface Place {
  depth: number;
  isCaught: boolean;
  isInAgent: boolean;
}

const HOW = {
  call: ['pay', 'pay', 'lookUp', 'confirm', 'checked'],
  run: ['input', 'closure', 'closure'],
  generate: ['plain', 'json', 'load', 'tools'],
  prompt: ['file', 'defined', 'render'],
  stream: ['read', 'stepAtFirst', 'stepAtEach', 'break'],
  value: ['now', 'random'],
  wait: ['sleep', 'sleep', 'event', 'event', 'timeout', 'deadline', 'detached'],
};
const STEPS = [
  'call',
  'call',
  'call',
  'run',
  'run',
  'generate',
  'generate',
  'prompt',
  'stream',
  'load',
  'wait',
  'wait',
];
const GROUPS = ['sequence', 'sequence', 'all', 'all', 'allSettled', 'loop', 'agent'];

/** Draws programs, and changes to them. */
export class Author {
  #ids = 0;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly mode: Mode,
  ) {}

  program(): Node {
    const place = { depth: 0, isCaught: false, isInAgent: false };
    return this.#group(this.scheduler.pick(['sequence', 'all', 'all']), place);
  }

  /** The program with one piece added, removed, moved or given other arguments. */
  change(program: Node): Node {
    const { pick } = this.scheduler;
    const copy = structuredClone(program);
    const { children } = pick(nodesOf(copy).filter((node) => node.children));
    const at = pick([...children.keys()]);
    pick([
      () => children.splice(at, 0, this.#step({ depth: 0, isCaught: false, isInAgent: true })),
      () => children.length > 1 && children.splice(at, 1),
      () => children.reverse(),
      () => children.splice(at, 0, { id: ++this.#ids, kind: 'edit' }),
    ])();
    return copy;
  }

  #node(place: Place): Node {
    const { chance, pick } = this.scheduler;
    if (!chance([0.7, 0.35, 0.15, 0][place.depth - 1])) return this.#step(place);
    // What these give depends on which branch is first, which waits outside steps would change.
    const racy = this.mode === 'disordered' ? [] : ['race', 'race', 'try', 'forget'];
    return this.#group(pick([...GROUPS, ...racy]), place);
  }

  #group(kind: string, { depth, isCaught, isInAgent }: Place): Node {
    const { pick } = this.scheduler;
    const inside = {
      depth: depth + 1,
      isCaught: isCaught || ['try', 'allSettled', 'forget'].includes(kind),
      isInAgent: isInAgent || kind === 'agent',
    };
    const id = ++this.#ids;
    const length = ['loop', 'try', 'forget', 'agent'].includes(kind) ? pick([1, 1, 2]) : pick([2, 2, 3]);
    const how = kind === 'agent' ? pick(['direct', 'byModel']) : undefined;
    // A model is told of its tool's error, which then is no exception.
    if (how === 'byModel') inside.isCaught = false;
    return { id, kind, how, children: Array.from({ length }, () => this.#node(inside)) };
  }

  #step({ isCaught, isInAgent }: Place): Node {
    const { chance, pick } = this.scheduler;
    const isOrdered = this.mode === 'ordered';
    const isDisordered = this.mode === 'disordered';
    const kind = pick([...STEPS, ...(isOrdered ? ['load', 'value'] : [])]);
    const node: Node = { id: ++this.#ids, kind };
    if (kind in HOW) node.how = kind === 'run' && !isOrdered ? 'input' : pick(HOW[kind]);
    if (isOrdered && (kind === 'call' || (kind === 'generate' && node.how !== 'tools'))) {
      node.isAnonymous = chance(0.3);
    }
    if (isCaught && !isDisordered && ['call', 'run'].includes(kind) && !node.isAnonymous)
      node.fails = chance(0.3);
    if (!isDisordered || isInAgent || chance(0.5)) return node;
    return { id: ++this.#ids, kind: 'sequence', children: [{ id: ++this.#ids, kind: 'dawdle' }, node] };
  }
}

export const nodesOf = (node: Node): Node[] => [node, ...(node.children ?? []).flatMap(nodesOf)];

export function print({ id, kind, how, isAnonymous, fails, children = [] }: Node, indent = ''): string {
  const words = [id, kind, how, isAnonymous && 'anonymous', fails && 'fails'].filter(Boolean);
  return `${indent}${words.join(' ')}\n${children.map((child) => print(child, `${indent}  `)).join('')}`;
}

/** Each program that is one piece smaller. */
export function* smallerThan(node: Node): Generator<Node> {
  const { children = [] } = node;
  for (const [at, child] of children.entries()) {
    if (children.length > 1) yield { ...node, children: children.toSpliced(at, 1) };
    for (const inner of child.children ?? []) yield { ...node, children: children.with(at, inner) };
  }
  for (const [at, child] of children.entries()) {
    for (const smaller of smallerThan(child)) yield { ...node, children: children.with(at, smaller) };
  }
}
